import { revenueBy } from "@/lib/orders";

export async function GET(request: Request) {
  const period = new URL(request.url).searchParams.get("period") ?? "day";
  return Response.json(await revenueBy(period));
}
