import { querySnowflake } from "@/lib/snowflake";
import { ORDERS, SHIPMENTS, USERS } from "@/lib/tables";

const FROM_ORDERS = `FROM ${ORDERS} o
  JOIN ${USERS} u ON u.id = o.user_id
  LEFT JOIN ${SHIPMENTS} s ON s.order_id = o.id`;

export function listOrders(status: string | null, carrier: string | null) {
  const conditions: string[] = [];
  const binds: string[] = [];
  if (status) {
    conditions.push("o.status = ?");
    binds.push(status);
  }
  if (carrier) {
    conditions.push("s.carrier = ?");
    binds.push(carrier);
  }
  let sql = `SELECT o.id, u.name AS customer, o.status, o.ordered_at, s.carrier ${FROM_ORDERS}`;
  if (conditions.length > 0) sql += ` WHERE ${conditions.join(" AND ")}`;
  return querySnowflake(`${sql} ORDER BY o.ordered_at DESC LIMIT 100`, { binds });
}

const PERIODS: Record<string, string> = {
  day: "o.ordered_at::date",
  month: "DATE_TRUNC('month', o.ordered_at)",
};

export function revenueBy(period: string) {
  return querySnowflake(`
    SELECT ${PERIODS[period] ?? PERIODS.day} AS period, SUM(o.amount) AS revenue, COUNT(o.id) AS orders
    FROM ${ORDERS} o
    WHERE NOT o._fivetran_deleted
    GROUP BY 1
    ORDER BY 1`);
}
