import { deployment } from "@/lib/deployment";
import { LIST_ITEMS, SAVE_ITEM } from "@/lib/menu";
import { querySnowflake } from "@/lib/snowflake";

const { database, schema } = deployment;

export async function GET() {
  return Response.json(await querySnowflake(LIST_ITEMS(database, schema)));
}

export async function POST(request: Request) {
  return Response.json(await querySnowflake(SAVE_ITEM(database, schema), { binds: await request.json() }));
}
