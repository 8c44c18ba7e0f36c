# It's generated.
ActiveRecord::Schema[7.2].define(version: 2026_01_01_000000) do
  enable_extension "plpgsql"
  create_enum "status", ["open", "paid"]
  own_helper 1

  create_table "orders", force: :cascade do |t|
    t.integer "amount", null: false
    t.text "note", default: "# none"
    t.string "tags", default: [], array: true
    t.enum "status", enum_type: "status"
    t.datetime "placed", default: -> { "now()" }
    t.index ["status"],
            name: "by_status"
  end

  create_table "billing.lines", primary_key: %w[order_id line], force: :cascade do |t|
    t.bigint "order_id"
    t.integer "line"
  end

  add_foreign_key "billing.lines", "orders"

  create_view "recent", sql_definition: <<-SQL
      SELECT id FROM orders WHERE (note <> '"');
  SQL
end
