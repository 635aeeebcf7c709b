#!/bin/sh
# nginx.sh PORT FOLDER: one process that answers 200 to everything, and writes only in the folder.
set -eu
cat >"$2/nginx.conf" <<END
daemon off;
master_process off;
pid nginx.pid;
events { worker_connections 1024; }
http {
  access_log off;
  keepalive_requests 1000000000;
  client_body_temp_path .;
  proxy_temp_path .;
  fastcgi_temp_path .;
  uwsgi_temp_path .;
  scgi_temp_path .;
  server {
    listen 127.0.0.1:$1;
    return 200;
  }
}
END
# Debian puts it where only root's PATH looks.
PATH=$PATH:/usr/sbin
exec nginx -e stderr -p "$2" -c nginx.conf
