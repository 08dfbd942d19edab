#!/usr/bin/env bats
# The files of packaging/portal in real nginx, Apache and Passenger, as Debian has them. Only their
# paths are changed.
#   games has jobs       lp has none       mail is in the admin group
load ../../lib
load ../../server/lib
load ../lib

MODULES=/usr/lib/apache2/modules

can_run() {
    ((EUID == 0)) && command -v nginx >/dev/null && [ -e $MODULES/mod_passenger.so ]
}

# shipped FILE: print it, for this cluster.
shipped() {
    sed -E "s|/run/jobmeter-web/socket|$PORTAL_SOCKET|; s|/etc/\w+/jobmeter.htpasswd|$CLUSTER/etc/htpasswd|" \
        "$BUILD/stage/share/jobmeter/portal/$1"
}

start_nginx() {
    cat >"$CLUSTER/etc/nginx.conf" <<END
daemon off; user www-data; pid run/nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    $(printf '%s_temp_path work/nginx;\n' client_body proxy fastcgi uwsgi scgi)
    server {
        listen 127.0.0.1:$NGINX;
        $(shipped nginx.conf)
    }
}
END
    daemon_define nginx nginx -e stderr -p "$CLUSTER" -c etc/nginx.conf
    daemon_start nginx
    daemon_await nginx port_listens "$NGINX"
}

# Open OnDemand has each user's Passenger run the app as that user, under /pun/sys.
start_apache() {
    local app=$CLUSTER/ondemand name
    cp -r "$BUILD/stage/share/jobmeter/portal/ondemand" "$app"
    sed -i "s|$BUILD/stage|$CLUSTER|" "$app/passenger_wsgi.py"
    for name in mpm_event alias auth_basic authn_core authn_file authz_core authz_user env headers \
        passenger proxy proxy_http; do
        echo "LoadModule ${name}_module $MODULES/mod_$name.so"
    done >"$CLUSTER/etc/apache.conf"
    cat >>"$CLUSTER/etc/apache.conf" <<END
ServerName localhost
Listen 127.0.0.1:$APACHE
User www-data
Group www-data
PidFile run/apache.pid
ErrorLog log/apache.log
DocumentRoot $CLUSTER/mocks
$(shipped apache.conf)

$(grep PassengerRoot /etc/apache2/mods-available/passenger.conf)
PassengerInstanceRegistryDir $CLUSTER/run
PassengerDisableSecurityUpdateCheck on
PassengerDisableAnonymousTelemetry on
Alias /pun/sys/jobmeter $app/public
<Location /pun/sys/jobmeter>
    PassengerBaseURI /pun/sys/jobmeter
    PassengerAppRoot $app
    PassengerPython /usr/bin/python3
    PassengerUser games
    PassengerLoadShellEnvvars off
    SetEnv JOBMETER_CONF $JOBMETER_CONF
</Location>
END
    daemon_define apache apache2 -d "$CLUSTER" -f etc/apache.conf -DFOREGROUND
    daemon_start apache
    daemon_await apache port_listens "$APACHE"
}

setup_file() {
    can_run || return 0
    server_start 'admin_group = mail'
    made_up "$CLUSTER/work/made-up.db" 2 games
    serve "$CLUSTER/work/made-up.db"
    SITE_AS=backup SITE_PROXY=www-data site_start
    for user in games lp mail; do
        echo "$user:$(openssl passwd -apr1 "password-of-$user")"
    done >"$CLUSTER/etc/htpasswd"
    NGINX=$(free_ports 2)
    export NGINX APACHE=$((NGINX + 1))
    start_nginx
    start_apache
}

teardown_file() {
    can_run || return 0
    daemon_kill nginx
    daemon_kill apache
    cluster_stop
}

setup() {
    can_run || skip "needs root, and Debian's nginx, Apache and Passenger"
}

# logged_in USER PATH [CURL-OPTION...]
logged_in() {
    page "$2" --user "$1:password-of-$1" "${@:3}"
}

# every_link_works COMMAND...: it prints the page whose path follows.
every_link_works() {
    local link
    for link in $("$@" '' | grep -oP '(href|src)="\./\K[^"#]*' | sed 's/&amp;/\&/g' | sort -u); do
        echo "$link"
        "$@" "$link" >/dev/null
    done
    [ "$link" ]
}

the_login_decides() {
    [ "$(page_status '')" = 401 ]
    [ "$(page_status '' --header 'X-Remote-User: mail')" = 401 ]
    [ "$(page_status '' --user mail:wrong)" = 401 ]
    [ "$(logged_in games '' | viewer)" = games ]
    [ "$(logged_in mail '' | viewer)" = 'mail, admin' ]
    for header in X-Remote-User x-remote-user X_Remote_User; do
        [ "$(logged_in games '' --header "$header: mail" --header "$header: root" | viewer)" = games ]
    done
}

requests_pass_unchanged() {
    [ "$(PORTAL=${PORTAL%/} page '' --output /dev/null --write-out '%{redirect_url}')" = "$PORTAL" ]
    every_link_works logged_in games
    [[ $(logged_in games '' --include) == *"Content-Security-Policy: default-src 'none'"* ]]
    [[ $(logged_in games '' --include --data x) == 'HTTP/1.1 405'* ]]
    [[ $(logged_in games '' --include --header 'Host: other.test') == 'HTTP/1.1 403'* ]]
}

@test "behind nginx, the login decides who is looking" {
    PORTAL=http://localhost:$NGINX/jobmeter/ the_login_decides
}

@test "behind nginx, the pages work under a prefix" {
    PORTAL=http://localhost:$NGINX/jobmeter/ requests_pass_unchanged
}

@test "behind Apache, the login decides who is looking" {
    PORTAL=http://localhost:$APACHE/jobmeter/ the_login_decides
}

@test "behind Apache, the pages work under a prefix" {
    PORTAL=http://localhost:$APACHE/jobmeter/ requests_pass_unchanged
}

@test "under Passenger, the Open OnDemand app shows its own user's pages" {
    PORTAL=http://localhost:$APACHE/pun/sys/jobmeter/
    [ "$(page '' --header 'X-Remote-User: mail' --header 'Remote-User: mail' | viewer)" = games ]
    [ "$(PORTAL=${PORTAL%/} page '' --output /dev/null --write-out '%{redirect_url}')" = "$PORTAL" ]
    every_link_works page
    [[ $(page '' --include) == *"Content-Security-Policy: default-src 'none'"* ]]
    [ "$(page_status '' --data x)" = 405 ]
    [ "$(page_status style.css%20 --head)" = 200 ]
    [ "$(page_status style.css%2520)" = 404 ]
}

@test "under Passenger, a portal that cannot start says why" {
    PORTAL=http://localhost:$APACHE/pun/sys/jobmeter/
    chmod 600 "$JOBMETER_CONF"
    run -22 page '' --include
    chmod 644 "$JOBMETER_CONF"
    [[ ${lines[0]} == *503* && $output == *"jobmeter.conf"*"Permission denied"* ]]
}
