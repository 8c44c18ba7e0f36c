import { deployment } from "@/lib/deployment";
import { querySnowflake } from "@/lib/snowflake";

export async function GET() {
  const rows = await querySnowflake(`
    SELECT table_name, row_count FROM ${deployment.database}.INFORMATION_SCHEMA.TABLES
    WHERE table_schema = '${deployment.schema}'`);
  return Response.json(rows);
}
