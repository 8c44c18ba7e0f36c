on: pull_request
jobs:
  lineage:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/fivetran-lineage@TAG
        with: { connection: store, snapshot: lineage.json, migrations: db/migrations }
