import { asCaller } from "@/lib/snowflake";
import * as tables from "@/lib/tables";

export async function GET(_request: Request, { params }: { params: Promise<{ id: string }> }) {
  const { id } = await params;
  const rows = await (await asCaller()).query(
    `WITH visits AS (
       SELECT user_id, COUNT(id) AS orders, MAX(ordered_at) AS last_visit FROM ${tables.ORDERS} GROUP BY user_id
     )
     SELECT u.name, u.email, v.orders, v.last_visit
     FROM ${tables.USERS} u LEFT JOIN visits v ON v.user_id = u.id
     WHERE u.id = ?`,
    { binds: [id] },
  );
  return Response.json(rows);
}
