---
name: Job Reports
category: Jobs
description: What your jobs used, how fast they ran, and what to change, from jobmeter.
icon: fas://chart-line
