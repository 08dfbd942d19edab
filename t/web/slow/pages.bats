#!/usr/bin/env bats
# The pages about jobs in real Chromium, before a real server.
#   games has jobs       lp coordinates the account "climate"       mail is an admin
load ../../lib
load ../../server/lib
load ../lib
load ../browser

setup_file() {
    ((EUID == 0)) && command -v chromedriver >/dev/null || return 0
    server_start 'admin_group = mail' '[reports]' 'co2_per_kwh = 350'
    made_up "$CLUSTER/work/made-up.db" 3 games
    sqlite3 "$CLUSTER/work/made-up.db" "INSERT INTO coordinators VALUES ($(id -u lp), 'climate')"
    serve "$CLUSTER/work/made-up.db"
}

is_true() {
    [ "$(evaluate "$1")" = true ]
}

# column N: the distinct values in that column of the list of jobs.
column() {
    evaluate "[...document.querySelectorAll('.jobs td:nth-child($1)')].map(td => td.innerText).join('\n')" | sort -u
}

# job_of ACCT-OPTION...: the longest such job.
job_of() {
    jobmeter acct -aX -S now-3days -nP -o jobid --sort=-Elapsed "$@" | head -n 1 | cut -d '|' -f 1
}

@test "a user goes from Home to a job, zooms to a time, a step and a node, and compares runs" {
    look_as games
    click '.live button'
    shows .live Resume
    shows '#running' '5 jobs'
    shows '#month' 'CO2|No job has run'
    is_true "document.querySelectorAll('#savings .verdict').length == 3"
    shows '#recent' 'bound'
    follow 'All my jobs'
    type_into '[name=q]' $'cfd\n'
    wait_until is_true "location.search.includes('q=cfd')"
    visit 'jobs?q=cfd&state=completed'
    follow Elapsed
    click '.jobs td a'
    shows .request Asked
    shows .verdict andwidth-bound
    shows '#advice' '#SBATCH'

    length=$(evaluate "document.querySelector('[data-from]').dataset.to")
    read -r x y to < <(evaluate "(svg => (svg.scrollIntoView(), box = svg.getBoundingClientRect(),
        [box.x + 0.298 * box.width, box.y + 150, box.x + 0.5 * box.width].map(Math.round).join(' ')))(document.querySelector('#time svg'))")
    drag "$x" "$y" "$to"
    wait_until is_true "location.search.includes('from=')"
    holds "$(evaluate "({...document.querySelector('[data-from]').dataset})")" \
        "(.from | tonumber | near($length / 4; 0.02)) and (.to | tonumber | near($length / 2; 0.02))"
    click '#nodes table a'
    shows '#time h2' 'Over time: node'
    is_true "location.search.includes('from=')"
    follow Reset
    click '#time svg a:last-of-type rect'
    shows h1 '^Step'
    follow 'The whole job'
    follow Compare
    shows .comparison Change
    [ -z "$(browser_complaints)" ]
}

@test "a user, a coordinator and an admin each see their own share of the jobs" {
    others=$(job_of -A vision -u 20021,20022,20023 -s cd -E now) coordinated=$(job_of -A climate)
    look_as games
    visit "job/$coordinated"
    shows h1 'Not found'
    visit 'jobs?fields=JobID,User&rows=200'
    [ "$(column 2)" = games ]

    PORTAL_AS="lp" portal_start
    visit ''
    shows '#recent' 'No job of yours'
    follow Jobs
    [ "$(column 2)" = climate ]
    visit "job/$coordinated"
    shows h1 "Job $coordinated"
    visit "job/$coordinated?with=$others"
    shows h1 'Not found'

    PORTAL_AS=mail portal_start
    visit jobs
    follow Energy
    [ "$(text_of '.jobs td a')" = "$(jobmeter acct -aX -S now-30days -nP -o jobid --sort=-energy | head -n 1 | cut -d '|' -f 1)" ]
    follow Next
    shows .jobs 'Jobs 51 to 100'
    visit "job/$others"
    follow 3
    shows '#time h2' 'GPU 3'
}

@test "each page fits 375 px, has both looks, and loads nothing from elsewhere" {
    look_as mail
    gpu=$(job_of --name train) cpu=$(job_of --name climate)
    browser_size 375
    for path in '' jobs 'jobs?where=ipc>1' "job/$gpu" "job/$cpu" "job/$cpu.1" "job/$cpu?with=$gpu" \
        "job/$(job_of --name sweep | cut -d _ -f 1)"; do
        browser_look light
        visit "$path"
        is_true 'document.documentElement.scrollWidth <= 375'
        is_true "performance.getEntriesByType('resource').every(file => file.name.startsWith('$PORTAL'))"
        light=$(evaluate 'getComputedStyle(document.body).color')
        browser_look dark
        [ "$(evaluate 'getComputedStyle(document.body).color')" != "$light" ]
    done
    [ -z "$(browser_complaints)" ]
    # This check does notice a complaint.
    evaluate "void document.body.setAttribute('style', 'color: red')"
    browser_complaints | grep 'Content Security Policy'
}

# tab_to TEXT: press Tab until a link or a button with that text has the focus.
tab_to() {
    for _ in {1..60}; do
        press Tab
        is_true "document.activeElement.textContent == '$1'" && return
    done
    return 1
}

@test "without scripts, and by keyboard alone, a user sorts jobs, opens one and zooms" {
    look_as games '{"profile.managed_default_content_settings.javascript": 2}'
    is_true "!document.querySelector('.live') && !!document.querySelector('meta[http-equiv=refresh]')"
    longest=$(job_of -u games)
    for link in Jobs Elapsed "$longest" 'Zoom in'; do
        before=$(evaluate location.href)
        tab_to "$link"
        is_true "getComputedStyle(document.activeElement).outlineStyle == 'solid'"
        press Enter
        wait_until is_true "location.href != '$before' && document.readyState == 'complete'"
    done
    is_true "document.querySelector('[data-from]').dataset.from > 0"
}

@test "a running job's page refreshes in place, and says so when it cannot" {
    look_as games
    visit "job/$(job_of -u games -s r -S now)"
    evaluate "void (document.querySelector('h1').className = window.stayed = 'old')"
    wait_until is_true "!document.querySelector('.old')"
    is_true "window.stayed == 'old' && !!document.querySelector('.zoomable')"
    daemon_kill portal
    wait_until shows .live 'Not updated since .*does not answer'
    shows h1 '^Job'
}

@test "the page of show --html fits 375 px too" {
    jobmeter show "$(job_of --name train)" --html >"$CLUSTER/work/job.html"
    browser_start
    browser_size 375
    PORTAL=file://$CLUSTER/work/ visit job.html
    shows h1 '^Job'
    is_true 'document.documentElement.scrollWidth <= 375'
    is_true "(table => table.scrollWidth <= table.clientWidth + 1)(document.querySelector('.request .table'))"
    [ -z "$(browser_complaints)" ]
}
