#!/bin/sh
# A command that runs the gtest program for its JUnit file, and may then go wrong itself.
rm -f report.xml
: >outside.txt
./program --gtest_output=xml:report.xml
code=$?
[ -f report.xml ] || exit "$code"
# gtest leaves the failure of a suite out of its file. Other writers put it on the suite.
while read -r suite word; do
  sed -i "/<testsuite name=\"$suite\"/a <error message=\"ValueError: $word\"/>" report.xml
done <outside.txt
[ "$code" -gt 1 ] && exit "$code"
kind=$(sed -n 's/^program:::script \([a-z]*\) .*/\1/p' faults.txt)
[ -n "$kind" ] && echo "fired program:::script" >>"$PLANTED_LOG"
case $kind in
status) exit 70 ;;
empty) : >report.xml ;;
cut) truncate -s 200 report.xml ;;
esac
exit "$code"
