task: |
  Add paging.
  Keep the old routes.
checks: [make check]
agents:
  - name: store
    files: &shared [src/store/**]
  - name: api
    role: "server"
    files: *shared
    dependsOn: store
  - {name: docs, cmd: 'echo "done" > a.md', depends_on: [api, store], delay: 2}
