import { PRODUCTS } from "./tables";

export const LIST_ITEMS = (db: string, schema: string) => `SELECT * FROM ${db}.${schema}.MENU_ITEMS ORDER BY title`;

export const SAVE_ITEM = (db: string, schema: string) => `
  MERGE INTO ${db}.${schema}.MENU_ITEMS item
  USING (SELECT :sku AS sku, :title AS title, :category AS category, :price AS price) edit
  ON item.sku = edit.sku
  WHEN MATCHED THEN UPDATE SET title = edit.title, category = edit.category, price = edit.price
  WHEN NOT MATCHED THEN INSERT (sku, title, category, price, status)
    VALUES (edit.sku, edit.title, edit.category, edit.price, 'draft')`;

export const IMPORT_PRODUCTS = (db: string, schema: string) => `
  INSERT INTO ${db}.${schema}.MENU_ITEMS (sku, title, price, status)
  SELECT p.sku, p.title, p.price, 'draft'
  FROM ${PRODUCTS} p
  WHERE p.sku NOT IN (SELECT sku FROM ${db}.${schema}.MENU_ITEMS)`;
