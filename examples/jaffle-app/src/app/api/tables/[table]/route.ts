import { deployment } from "@/lib/deployment";
import { querySnowflake } from "@/lib/snowflake";

export async function GET(_request: Request, { params }: { params: Promise<{ table: string }> }) {
  const { table } = await params;
  if (!/^\w+$/.test(table)) return Response.json({ error: "Not a table." }, { status: 400 });
  const { database, schema } = deployment;
  return Response.json(await querySnowflake(`SELECT * FROM ${database}.${schema}.${table} LIMIT 50`));
}
