#!/bin/sh
set -e
root=$(cd $(dirname $0) && pwd)
stage=$root/build/stage

mkdir -p $stage/greeter $root/dist
for file in $(ls $root/greeter/*.py | grep -v local_settings); do
    cp $file $stage/greeter/
done
python3 -m zipapp $stage -m greeter.cli:main -o $root/dist/greeter.pyz
