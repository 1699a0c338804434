' Gives the function wizard its help.
Option Explicit
Option Private Module

Public Sub KnnDescribeFunctions()
    ' The functions work without their help, so nothing here may interrupt the user.
    On Error Resume Next
    If ActiveWorkbook Is Nothing Then
        ' Excel refuses help while no workbook is in view, as at start-up.
        Application.OnTime DateAdd("s", 2, Now), InThisFile("KnnDescribeFunctions")
        Exit Sub
    End If
$descriptions
    ThisWorkbook.Saved = True
End Sub

Private Sub Describe(ByVal macroName As String, ByVal summary As String, ByVal argumentHelp As Variant)
    Application.MacroOptions Macro:=InThisFile(macroName), Description:=summary, _
        Category:=$category, ArgumentDescriptions:=argumentHelp
End Sub

Private Function InThisFile(ByVal macroName As String) As String
    InThisFile = "'" & Replace(ThisWorkbook.Name, "'", "''") & "'!" & macroName
End Function
