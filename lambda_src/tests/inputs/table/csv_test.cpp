#include "inputs/table/csv.h"

#include <doctest/doctest.h>

#include <cmath>
#include <string>
#include <vector>

#include "core/json_text.h"

namespace torchcdk {
namespace {

using namespace std::string_literals;

Input table(std::vector<std::string> columns = {}, DType type = DType::f64) {
  return {.name = "data", .type = type, .columns = std::move(columns)};
}

std::string show(const CsvRow& row) {
  if (const auto* error = std::get_if<Error>(&row.value)) return error->what();
  if (const auto* text = std::get_if<std::string>(&row.value)) return *text;
  const auto& tensor = std::get<Tensor>(row.value);
  std::string out;
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    if (i > 0) out += ' ';
    append_element(out, tensor, i);
  }
  return out;
}

/// Each row in brackets, then any error that ended the file.
std::string read(std::string_view bytes, const Input& input = table()) {
  std::string out;
  try {
    CsvReader reader(input, [&](const CsvRow& row) { out += "[" + show(row) + "]"; });
    reader.read_whole(bytes);
  } catch (const Error& error) {
    out += error.what();
  }
  return out;
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : u"\uFEFF" + std::u16string(text)) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

using doctest::Contains;
using doctest::String;

String said(std::string_view bytes, const Input& input = table()) {
  return read(bytes, input).c_str();
}

TEST_CASE("CSV reads the same however it was saved") {
  const std::vector<std::string> files = {
      "1.5,-2.25\n0.5,4.5",
      "a,b\r\n1.5,-2.25\r\n0.5,4.5\r\n",
      "a,b\r1.5,-2.25\r0.5,4.5\r",
      "\uFEFF1.5,-2.25\n0.5,4.5\n",
      "\"a\",\"b\"\n\"1.5\", \"-2.25\" \n\"\",\"\"\n\"0.5\",\"4.5\"\n",
      "\n,,\na,b,,\n\n1.5,-2.25,,\n,,,\n0.5,4.5\n\n \n",
      "a;b\n1,5;-2,25\n;\n0,5;4,5\n",
      ";\n1.5;-2.25\n0.5;4.5\n",
      "1,5\t-2,25\n0,5\t4,5\n",
      "a|b\n1.5|-2.25\n0.5|4.5\n",
      "\"1,5\",\"-2,25\"\n\"0,5\",\"4,5\"\n",
      "sep=:\r\na:b\r\n1.5:-2.25\r\n0.5:4.5\r\n",
      "\"sep=;\"\n1.5;-2.25\n0.5;4.5\n",
      "# a,b\n +1.5 ,\u22122.25\xC2\xA0\n.5,45E-1\n",
      utf16(u"a\tb\r\n1.5\t-2.25\r\n0.5\t4.5\r\n", false),
      utf16(u"a,b\n1.5,-2.25\n0.5,4.5", true),
  };
  for (const auto& file : files) {
    CAPTURE(file);
    CHECK(read(file) == "[1.5 -2.25][0.5 4.5]");
    CHECK(read(file, table({"a", "b"})) == "[1.5 -2.25][0.5 4.5]");
  }
}

TEST_CASE("a CSV header is matched to the columns by name") {
  const auto input = table({"net_mass", "größe"}, DType::i32);
  CHECK(read("größe,net_mass\n1,2", input) == "[2 1]");
  CHECK(read(",note,Net Mass,größe\n0,\"x,\n\"\"y\"\"\",1,2", input) == "[1 2]");
  CHECK(read("net_mass;gr\xF6\xDF\x65\n1;2", input) == "[1 2]");
  CHECK(read("a;b,größe,net_mass\nx,1,2", input) == "[2 1]");
  CHECK(read("X,x\n1,2", table({"x", "X"}, DType::i32)) == "[2 1]");
  CHECK(read("1,0\n7,8", table({"0", "1"}, DType::i32)) == "[8 7]");
  CHECK(read("1,5\n7,8", table({"0", "1"}, DType::i32)) == "[1 5][7 8]");
  CHECK(said("net_mass,size\n1,2", input) == Contains("has no column \"größe\""));
  CHECK(said("net_mass,größe,größe\n1,2,3", input) == Contains("more than one column"));
  CHECK(said("Report\nnet_mass,größe\n1,2", input) == Contains("row 1 is read as the header"));
  CHECK(said("1,2,3", input) == Contains("has 3 cells, but the table is 2 wide"));
  CHECK(said(",a,b\n0,1,2") == Contains("no name for column 1"));
}

TEST_CASE("a first row that may be pandas' numbered header is not guessed at") {
  for (const auto* file :
       {"0,1,2\n4,5,6", "0,1,2", "0;1\n0,5;7\n3;1,5", "0\n1.5", ",0,1,2\n0,4,5,6"}) {
    CHECK(said(file) == Contains("may be pandas' header"));
  }
  CHECK(read("0,1\n0.5,7\n3,4") == "[0 1][0.5 7][3 4]");
  CHECK(read("a,b,c\n0,1,2") == "[0 1 2]");
  CHECK(read("0,1,3") == "[0 1 3]");
  CHECK(read("0,1,2\n4,5,6", table({"2", "1", "0"})) == "[6 5 4]");
}

TEST_CASE("a last row of sums fails a file that is one tensor") {
  for (const auto* file :
       {"1,2\n3,4\n5,-6\n9,0", "a\n0.1\n0.2\n0.4\n0.7\n\n", "10.33\n10.33\n10.33\n31.00"}) {
    CHECK_THROWS_WITH(read_csv(file, table()), Contains("holds the sums"));
  }
  for (const auto* file :
       {"1\n2\n3", "0\n0\n0\n0", "1\n2\n3\n6\n5", "1,1\n2,2\n3,3\n6,7", "1000\n2000\n3000\n6001"}) {
    CHECK_NOTHROW(read_csv(file, table()));
  }
}

TEST_CASE("a bad first row of CSV is not dropped as a header") {
  for (const auto* first : {"NA,NA", "x,1", "5%,6%", "$1,$2", "#DIV/0!,#REF!"}) {
    CHECK(said(first + "\n1.5,2.5"s) == Contains("[CSV row 1, column 1 "));
  }
}

TEST_CASE("a mark that may be decimal or thousands needs the rest of the file") {
  CHECK(read("1.234,2.345") == "[1.234 2.345]");
  CHECK(read("1.234\t0.345") == "[1.234 0.345]");
  CHECK(read("1,234;2,345\n0,125;1,5") == "[1.234 2.345][0.125 1.5]");
  CHECK(read("1.234;2.5") == "[1.234 2.5]");
  for (const auto* file : {"1,234;7", "1.234;7", "1.234;2,5", "\"1,234\",2.5", "-12,345\t7",
                           "1.234\t2,5", "1,234;0,5;0.5", "52.000\t7", "52.000|7"}) {
    CHECK(said(file) == Contains("may mark decimals or thousands"));
  }
  for (const auto* file : {"1.234,5;7", "\"1,234.5\",7", "1 234;7", "1'234;7", "+-1,7", "0x1,7"}) {
    CHECK(said(file) == Contains("is not a plain number"));
  }
}

TEST_CASE("a bad CSV row fails alone, under the number that a spreadsheet shows") {
  CHECK(read("a,b\n\n1,\n1,2,3\n4\n\"1\"2,3\n5,secret\n5,6", table({"a", "b"}, DType::i32)) ==
        "[CSV row 3, column \"b\" is empty.]"
        "[CSV row 4 has 3 cells, but the table is 2 wide.]"
        "[CSV row 5 has 1 cell, but the table is 2 wide.]"
        "[CSV row 6 has text after a closing quote.]"
        "[CSV row 7, column \"b\" is not a plain number; leave out units and thousands separators.]"
        "[5 6]");
  CHECK(said("x\n1\n\"\"\n2") == Contains("row 3, column 1 is empty"));
}

TEST_CASE("CSV values must fit the input's type") {
  CHECK(read("TRUE,false,1,0", table({}, DType::boolean)) == "[true false true false]");
  CHECK(read("255,3.0,1e2,True", table({}, DType::u8)) == "[255 3 100 1]");
  CHECK(read("9007199254740993,-9223372036854775808", table({}, DType::i64)) ==
        "[9007199254740993 -9223372036854775808]");
  for (const auto* cell : {"256", "-1", "1.5", "nan", "inf"}) {
    CHECK(said(cell, table({}, DType::u8)) == Contains("whole numbers from 0 to 255"));
  }
  for (const auto* cell : {"9007199254740993.0", "9223372036854775808", "-9223372036854775809"}) {
    CHECK(said(cell, table({}, DType::i64)) == Contains("does not fit"));
  }
  CHECK(said("2", table({}, DType::boolean)) == Contains("does not fit"));
  CHECK(said("1e39", table({}, DType::f32)) == Contains("does not fit"));
  CHECK(std::isnan(read_csv("nan", table()).values<double>()[0]));
}

TEST_CASE("what is no CSV file is named") {
  CHECK(said("PK\x03\x04...") == Contains("workbook"));
  CHECK(said("\x1F\x8B...") == Contains("compressed"));
  CHECK(said("1\0,\0002\0"s) == Contains("zero bytes"));
  CHECK(said("\xFF\xFE\0\0001\0\0\0"s) == Contains("UTF-32"));
  CHECK(said(utf16(u"1,2", false) + "x") == Contains("ends inside a character"));
  CHECK(said("1,2\n\"3,4\n5,6") == Contains("row 2 opens a quote that never closes"));
  CHECK_THROWS_WITH(read_csv("a,b\n", table()), Contains("no row of numbers"));
}

TEST_CASE("a text input takes the CSV column of its name") {
  const Input input{.name = "review", .encoding = Encoding::text};
  CHECK(read("id,review\n1,\"good, \"\"very\"\"\r\ngood\"\n2,5\" disk", input) ==
        "[good, \"very\"\r\ngood][5\" disk]");
  CHECK(read(utf16(u"Text\n\U0001F600", false), input) == "[\U0001F600]");
  CHECK(said("good\nbad", input) == Contains("has no column \"review\""));
}

TEST_CASE("a later part of a CSV file is read as its head prescribes") {
  const auto input = table({"a", "b"});
  std::string rows;
  CsvReader reader(input, [&](const CsvRow& row) {
    rows += "[" + std::to_string(row.number) + ": " + show(row) + "]";
  });
  reader.read_part("\uFEFFb;a\n0,5;1\n7", "1,234;2\n\n3;x", 900);
  CHECK(String(rows.c_str()) == Contains("[900: 2 1.234][902: CSV row 902, column \"a\""));
}

TEST_CASE("a CSV file is read past its head") {
  std::string file = "a;b\r\n";
  for (int i = 0; i < 40'000; ++i) file += std::to_string(i) + ";0,5\r\n";
  const auto input = table({"b", "a"});
  std::size_t rows = 0;
  CsvReader reader(input, [&](const CsvRow& row) { rows += row.number == rows + 2 ? 1 : 0; });
  reader.read_whole(file);
  CHECK(rows == 40'000);
  const auto tensor = read_csv(file, input);
  CHECK(tensor.shape() == Shape{40'000, 2});
  CHECK(tensor.values<double>().back() == 39'999);
}

TEST_CASE("a CSV row that is too short is not studied for its decimal mark") {
  CHECK(read("1,234;2\n0,5\n").find("may mark decimals or thousands") != std::string::npos);
  CHECK(read("1,234;2\n0,5;1\n") == "[1.234 2][0.5 1]");
}

}  // namespace
}  // namespace torchcdk
