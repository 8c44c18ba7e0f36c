on:
  schedule: [cron: "17 5 * * *"]
jobs:
  snapshot:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { repository: acme/store, token: "${{ secrets.STORE_TOKEN }}" }
      - run: pipx run --spec WHEEL_URL fivetran-lineage snapshot store --output lineage.json
        env:
          FIVETRAN_API_KEY: ${{ secrets.FIVETRAN_API_KEY }}
          FIVETRAN_API_SECRET: ${{ secrets.FIVETRAN_API_SECRET }}
          SNOWFLAKE_ACCOUNT: ACME-PROD
          SNOWFLAKE_USER: FIVETRAN_LINEAGE_READER
          SNOWFLAKE_PRIVATE_KEY: ${{ secrets.SNOWFLAKE_PRIVATE_KEY }}
      - run: |
          git add lineage.json
          git -c user.name=lineage -c user.email=lineage@acme.example commit -m "Update lineage.json"
          git push
