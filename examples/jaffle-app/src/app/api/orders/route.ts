import { withErrors } from "@/lib/errors";
import { listOrders } from "@/lib/orders";

export const GET = withErrors(async (request) => {
  const { searchParams } = new URL(request.url);
  return Response.json(await listOrders(searchParams.get("status"), searchParams.get("carrier")));
});
