#!/bin/sh
# Double-click to install KNN for Excel from this folder. It needs no administrator rights.
set -e
if [ "$(uname -sm)" = "Darwin x86_64" ]; then
  echo "KNN for Excel needs a Mac with an Apple processor. The folder templates works on any Mac."
  exit 1
fi
cd "$(dirname "$0")/.."
export UV_INSTALL_DIR="$HOME/.local/bin" UV_TOOL_BIN_DIR="$HOME/.local/bin" UV_SYSTEM_CERTS=1
export PATH="$PATH:$UV_INSTALL_DIR"
command -v uv >/dev/null || curl -LsSf https://astral.sh/uv/install.sh | sh
uv tool install --reinstall --compile-bytecode --python 3.14 .
cd
"$UV_TOOL_BIN_DIR/knn-excel" app --shortcut
"$UV_TOOL_BIN_DIR/knn-excel" app
