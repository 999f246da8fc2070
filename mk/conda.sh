#!/bin/bash
# conda.sh create PREFIX LIST     makes an environment from conda-forge
# conda.sh run PREFIX COMMAND...  runs a command in it
set -e
action=$1 prefix=$2
shift 2

if [ "$action" = create ]; then
    if ! installer=$(command -v micromamba mamba conda | head -n 1) || [ -z "$installer" ]; then
        echo "This needs micromamba, mamba or conda on the PATH. 'make test' does not." >&2
        exit 1
    fi
    echo "Making a conda-forge environment in $prefix"
    rm -rf "$prefix"
    exec "$installer" create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge --file "$1"
fi

export CONDA_PREFIX=$prefix PATH=$prefix/bin:$PATH
shopt -s nullglob
for script in "$prefix"/etc/conda/activate.d/*.sh; do
    # shellcheck disable=SC1090
    . "$script" || true
done
# The environment lets PROJ fetch grids. Tests and benchmarks reach no network.
export PROJ_NETWORK=OFF
exec "$@"
