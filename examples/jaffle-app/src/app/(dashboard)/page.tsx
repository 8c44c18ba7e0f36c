import dynamic from "next/dynamic";
import { TopCustomers } from "@/components";

const Revenue = dynamic(() => import("@/components/revenue"));

export default function Dashboard() {
  return (
    <main>
      <h1>How's business?</h1>
      <Revenue period="month" />
      <TopCustomers />
    </main>
  );
}
