' What every worksheet function does before and after it calls Python.
Option Explicit
Option Private Module

Private Const FAILED As String = $failed
Private Const NO_ANSWER As String = $no_answer

Public Function KnnInWizard() As Boolean
    ' The wizard calls a function at every keystroke. While it is open, New is greyed out.
    On Error Resume Next
    KnnInWizard = Not Application.CommandBars("Standard").Controls(1).Enabled
End Function

' Given a range, Python must call back into Excel a dozen times; values travel with the call.
' A tall range or one in several parts stays a range, for Python to cut or to refuse.
Public Function KnnValues(Optional ByVal argument As Variant) As Variant
    If Not IsObject(argument) Then
        KnnValues = argument
    ElseIf argument.Areas.Count = 1 And argument.Rows.Count <= $tall Then
        KnnValues = argument.Value
    Else
        Set KnnValues = argument
    End If
End Function

' xlwings hands over one cell as a value, one row as a list, and more as a table.
Public Function KnnWithErrors(ByVal answer As Variant) As Variant
    Dim r As Long, c As Long
    If Not IsArray(answer) Then
        answer = CellWithError(answer)
    ElseIf IsTable(answer) Then
        For r = LBound(answer, 1) To UBound(answer, 1)
            For c = LBound(answer, 2) To UBound(answer, 2)
                answer(r, c) = CellWithError(answer(r, c))
            Next c
        Next r
    Else
        For c = LBound(answer) To UBound(answer)
            answer(c) = CellWithError(answer(c))
        Next c
    End If
    KnnWithErrors = answer
End Function

Public Function KnnNoPython(ByVal reason As String) As String
    KnnNoPython = Left("Problem: Python did not answer. Run ""knn-excel addin check"". " & reason, 255)
End Function

Private Function CellWithError(ByVal value As Variant) As Variant
    CellWithError = value
    If VarType(value) <> vbString Then Exit Function
    If value = NO_ANSWER Then
        CellWithError = CVErr(xlErrNA)
    ElseIf Left(value, Len(FAILED)) = FAILED Then
        CellWithError = CVErr(xlErrValue)
    End If
End Function

Private Function IsTable(ByRef values As Variant) As Boolean
    On Error Resume Next
    IsTable = UBound(values, 2) >= LBound(values, 2)
End Function
