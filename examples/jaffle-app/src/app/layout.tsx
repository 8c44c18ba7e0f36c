import Link from "next/link";
import type { ReactNode } from "react";

export default function RootLayout({ children }: { children: ReactNode }) {
  return (
    <html lang="en">
      <body>
        <nav>
          <Link href="/">Dashboard</Link> <Link href="/orders">Orders</Link> <Link href="/menu">Menu</Link>
        </nav>
        {children}
      </body>
    </html>
  );
}
