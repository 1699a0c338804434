' Starts Python through the xlwings library.
'
' Only the user's own file, written by "knn-excel addin install", says which Python. No workbook
' has a say, nor has the current folder, which is often that of a workbook from someone else.
Option Explicit
Option Private Module

#If Win64 Then
Private Const DLL_NAME As String = "$dll64"
Private Declare PtrSafe Function XLPyDLLActivateAuto Lib "$dll64" $activate
#Else
Private Const DLL_NAME As String = "$dll32"
Private Declare PtrSafe Function XLPyDLLActivateAuto Lib "$dll32" $activate
#End If
Private Declare PtrSafe Function LoadLibrary Lib "kernel32" Alias "LoadLibraryA" (ByVal fullName As String) As LongPtr

Private startCommand As String
Private lastFailure As String
Private nextAttempt As Date

Public Function KnnServer() As Variant
    Dim server As Variant
    ' Otherwise every cell of a column would wait for a broken Python in its turn.
    If Now < nextAttempt Then Err.Raise 1000, "knn_excel", lastFailure
    If startCommand = "" Then
        ' Once loaded by its full name, the library is not searched for.
        If LoadLibrary(Configured("$dll_folder") & "\" & DLL_NAME) = 0 Then
            Err.Raise 1000, "knn_excel", DLL_NAME & " cannot be loaded."
        End If
        startCommand = KnnStartCommand(Configured("$interpreter"))
    End If
    If XLPyDLLActivateAuto(server, startCommand, 1) <> 0 Then
        lastFailure = server
        nextAttempt = DateAdd("s", 10, Now)
        Err.Raise 1000, "knn_excel", lastFailure
    End If
    Set KnnServer = server
End Function

Public Function KnnStartCommand(ByVal python As String) As String
    ' Not through cmd.exe, which Windows would look for in the current folder first.
    KnnStartCommand = """" & python & """ " & $python_arguments
End Function

Private Function Configured(ByVal wanted As String) As String
    Dim handle As Integer, key As String, value As String, found As String
    handle = FreeFile
    Open Environ("USERPROFILE") & "\$config" For Input As #handle
    Do Until EOF(handle)
        Input #handle, key, value
        If key = wanted Then found = value
    Loop
    Close #handle
    If Not KnnIsFullPath(found) Then Err.Raise 1000, "knn_excel", wanted & " is not a full path."
    Configured = found
End Function

Public Function KnnIsFullPath(ByVal text As String) As Boolean
    KnnIsFullPath = (Mid(text, 2, 2) = ":\") Or (Left(text, 2) = "\\")
End Function
