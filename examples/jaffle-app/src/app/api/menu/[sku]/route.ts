import { snowflake } from "@/lib/snowflake";

export async function DELETE(_request: Request, { params }: { params: Promise<{ sku: string }> }) {
  const { sku } = await params;
  return Response.json(await snowflake.query("DELETE FROM menu_items WHERE sku = ?", { binds: [sku] }));
}
