@echo off
rem Double-click to install KNN for Excel from this folder. It needs no administrator rights.
setlocal
pushd "%~dp0.."
if not exist pyproject.toml (echo Extract the whole ZIP file first, and run this from there.& goto failed)
set "UV_INSTALL_DIR=%USERPROFILE%\.local\bin" & set "UV_TOOL_BIN_DIR=%USERPROFILE%\.local\bin" & set "UV_SYSTEM_CERTS=1"
set "PATH=%PATH%;%UV_INSTALL_DIR%"
where /q uv || powershell -NoProfile -ExecutionPolicy Bypass -Command "irm https://astral.sh/uv/install.ps1 | iex"
rem Some libraries have no ARM build, and Windows on ARM runs the x64 ones.
uv tool install --reinstall --compile-bytecode --python cpython-3.14-windows-x86_64-none . || goto failed
popd
"%UV_TOOL_BIN_DIR%\knn-excel.exe" app --shortcut || pause
"%UV_TOOL_BIN_DIR%\knn-excel.exe" app
exit /b
:failed
echo KNN for Excel was not installed. The reason is above.
pause
exit /b 1
