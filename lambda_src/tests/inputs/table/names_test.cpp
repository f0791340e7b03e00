#include "inputs/table/names.h"

#include <doctest/doctest.h>

namespace torchcdk {
namespace {

CsvRecord header_of(std::initializer_list<std::string_view> cells) {
  CsvRecord header;
  for (const auto cell : cells) add_name(header, cell);
  return header;
}

bool seems_meant(const std::string& name, std::string_view key, std::size_t needed = 1) {
  const auto header = header_of({key});
  return find_near_name(header, {name}, find_names(header, {name}), needed).has_value();
}

TEST_CASE("a name matches whatever its case and separators") {
  for (const auto* key : {"monthlySpend", "Monthly Spend", "MONTHLY-SPEND", "monthly.spend"}) {
    CHECK(find_names(header_of({"id", key}), {"monthly_spend"}) == NamePlaces{{1}});
  }
  CHECK(find_names(header_of({"ДОХОД", "Łódź"}), {"доход", "łÓDŹ"}) == NamePlaces{{0}, {1}});
}

TEST_CASE("names that only look alike stay apart") {
  CHECK(find_names(header_of({"AB", "A B"}), {"a_b", "ab"}) == NamePlaces{{1}, {0}});
  CHECK(find_names(header_of({"a-b"}), {"a_b", "ab"}) == NamePlaces(2));
  CHECK(find_names(header_of({"lag_1_2", "-1", "1.0"}), {"lag_12", "1", "10"}) == NamePlaces(3));
}

TEST_CASE("an unknown key is near a column that it was likely meant for") {
  for (const auto* key : {"monthly_spent", "montlySpnd", "spend_monthly", "monthly", "spend",
                          "Monthly spend (EUR)"}) {
    CHECK(seems_meant("monthly_spend", key));
  }
  for (const auto* key : {"monthlySpend", "yearly_bonus", "note", ""}) {
    CHECK_FALSE(seems_meant("monthly_spend", key));
  }
  CHECK(seems_meant("age", "aeg"));
  CHECK_FALSE(seems_meant("age", "name"));
  CHECK_FALSE(seems_meant("x", "y"));
  CHECK(seems_meant("customer_id", "custmer_id", 0));
  CHECK_FALSE(seems_meant("id", "request_id", 0));
}

}  // namespace
}  // namespace torchcdk
