import { asCaller } from "@/lib/snowflake";

export async function PUT(request: Request, { params }: { params: Promise<{ sku: string }> }) {
  const [{ sku }, { status }] = await Promise.all([params, request.json()]);
  if (!/^[a-z]+$/.test(status)) return Response.json({ error: "Not a status." }, { status: 400 });
  const caller = await asCaller();
  await Promise.all([
    caller.query(`UPDATE menu_items SET status = '${status}' WHERE sku = :sku`, { binds: { sku } }),
    caller.query(
      `INSERT INTO menu_changes (sku, status, changed_by, changed_at)
       VALUES (:sku, '${status}', CURRENT_USER(), CURRENT_TIMESTAMP())`,
      { binds: { sku } },
    ),
  ]);
  return Response.json([]);
}
