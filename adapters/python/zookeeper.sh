#!/bin/sh
# zookeeper-server PORT FOLDER
# One server of Debian's ZooKeeper, on 127.0.0.1, that allows the short sessions of a test.
set -eu
cat >"$2/zoo.cfg" <<END
clientPortAddress=127.0.0.1
clientPort=$1
dataDir=$2
tickTime=20
minSessionTimeout=100
maxSessionTimeout=600000
maxClientCnxns=0
preAllocSize=1024
admin.enableServer=false
END
exec java -Xmx256m -XX:+UseSerialGC -XX:-UsePerfData -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
  -cp /usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar \
  org.apache.zookeeper.server.ZooKeeperServerMain "$2/zoo.cfg"
