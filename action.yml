name: Fivetran lineage check
description: Stops a change to a source database that would harm what reads its data in Snowflake.

inputs:
  connection:
    description: The Fivetran connection that reads the database, by id or by name.
    required: true
  snapshot:
    description: The file that `fivetran-lineage snapshot` wrote. Without one, the step's environment must hold the vendors' keys.
  migrations:
    description: The folders of SQL migrations, one a line. Only new and changed files are checked.
  schema-file:
    description: A committed schema, such as db/schema.rb, structure.sql or schema.prisma, to compare with the base's.
  schema:
    description: The schema of the tables that are named without one. By default, every schema that has such a table.
  only:
    description: If true, leaves out the other connections that read the same database.
    default: "false"
  accept:
    description: Tables and columns whose findings are accepted, one a line, as SCHEMA.TABLE or SCHEMA.TABLE.COLUMN.
  max-age:
    description: The age past which the snapshot passes nothing that is loaded, such as 3d. By default, 14 days.
  base:
    description: The branch or commit that the change is compared with.
    default: ${{ github.base_ref || github.event.merge_group.base_sha || github.event.before }}
  token:
    description: A token that can read the releases of this action's repository.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install.sh"'
      env:
        GH_REPO: ${{ github.action_repository }}
        GH_TOKEN: ${{ inputs.token }}
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/action/check.sh"'
      env:
        INPUT_CONNECTION: ${{ inputs.connection }}
        INPUT_SNAPSHOT: ${{ inputs.snapshot }}
        INPUT_MIGRATIONS: ${{ inputs.migrations }}
        INPUT_SCHEMA_FILE: ${{ inputs.schema-file }}
        INPUT_SCHEMA: ${{ inputs.schema }}
        INPUT_ONLY: ${{ inputs.only }}
        INPUT_ACCEPT: ${{ inputs.accept }}
        INPUT_MAX_AGE: ${{ inputs.max-age }}
        INPUT_BASE: ${{ inputs.base }}
