import type { ReactNode } from "react";
import type { Row } from "@/lib/api";

export function Table({ rows, actions }: { rows: Row[]; actions?: (row: Row) => ReactNode }) {
  return (
    <table>
      <tbody>
        {rows.map((row, index) => (
          <tr key={index}>
            {Object.entries(row).map(([column, value]) => (
              <td key={column}>{value}</td>
            ))}
            {actions && <td>{actions(row)}</td>}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
