import { deployment } from "@/lib/deployment";
import { IMPORT_PRODUCTS } from "@/lib/menu";
import { querySnowflake } from "@/lib/snowflake";

async function importProducts() {
  return Response.json(await querySnowflake(IMPORT_PRODUCTS(deployment.database, deployment.schema)));
}

export { importProducts as POST };
