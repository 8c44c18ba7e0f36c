import { snowflake } from "@/lib/snowflake";
import { CUSTOMER_REVENUE } from "@/lib/tables";

type Customer = { USER_ID: number; NAME: string; REVENUE: number; PLACE: number };

export async function GET() {
  const rows = await snowflake.query<Customer>(`
    SELECT user_id, name, revenue, RANK() OVER (ORDER BY revenue DESC) AS place
    FROM ${CUSTOMER_REVENUE}
    QUALIFY place <= 10`);
  return Response.json(rows);
}
