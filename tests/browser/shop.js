import { Account, ago } from "./account.js";

/** A healthy connection with every kind of table, a broken one with a wide fan, and a paused one that nobody reads. */
export function shop() {
  const account = new Account();
  account.connect("ads", { health: { state: "paused", last_sync: ago(4000) } });
  account.load("ads", "clicks", ["id"]);

  account.connect("store");
  const handling = { email: "hashed", card: "blocked" };
  const orders = account.load("store", "orders", ["id", "amount", "email", "card"], { handling, paid_rows: 12345 });
  const staged = account.create("DW.STAGING.STG_ORDERS", ["ID", "AMOUNT", "EMAIL"], { kind: "VIEW" });
  account.link(orders, staged, { ID: ["ID"], AMOUNT: ["AMOUNT"], EMAIL: ["EMAIL"] });
  const sales = account.create("DW.MARTS.SALES", ["REVENUE"]);
  account.link(staged, sales, { AMOUNT: ["REVENUE"] });
  account.link(staged, account.create("DW.MARTS.BUYERS", ["CONTACT"], { shares: ["PARTNER"] }), { EMAIL: ["CONTACT"] });
  account.link(staged, account.create("DW.MARTS.LEGACY", ["BLOB"]));
  const route = account.create("route", [], { kind: "API", namespace: "app://shop", name: "GET /api/revenue" });
  account.link(sales, route, { REVENUE: [] });
  account.read(sales, { role: "REPORTER", client: "Tableau", user: "SVC_BI", columns: ["REVENUE"] });
  account.read(staged, { role: "TRANSFORMER", client: "dbt", columns: ["AMOUNT"], wrote: sales });
  account.load("store", "coupons", ["id"], { paid_rows: 700 });
  account.link(account.load("store", "carts", ["id"]), account.create("DW.MARTS.FUNNEL", ["ID"]), { ID: ["ID"] });
  const refunds = account.load("store", "refunds", ["id", "reason"], { status: "deselected" });
  account.read(refunds, { role: "FINANCE", client: "Looker", columns: ["ID"] });

  account.connect("tickets", { health: { state: "broken", causes: ["The password has expired"], last_sync: ago(9) } });
  const ticket = account.load("tickets", "ticket", ["id", "subject"]);
  for (let number = 1; number <= 50; number++) {
    const report = account.create(`DW.REPORTS.REPORT_${number}`, ["ID"]);
    account.link(ticket, report, { ID: ["ID"] });
  }
  account.read(ticket, { role: "SUPPORT", client: "Metabase", columns: ["ID"] });
  return account;
}
