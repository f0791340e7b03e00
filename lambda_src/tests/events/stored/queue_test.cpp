#include "events/stored/queue.h"

#include <doctest/doctest.h>

#include "events/stored/bucket.h"
#include "events/stored/stored.h"
#include "tests/events/stored/rig.h"

namespace torchcdk {
namespace {

constexpr std::string_view routes = R"([
  {"queue": "plain", "results": {"bucket": "out", "key": "r/"}},
  {"queue": "q.fifo", "attempts": 3, "results": {"bucket": "out", "key": "r/"}},
  {"queue": "news", "source": {"bucket": "in", "key": ""}, "results": {"bucket": "in", "key": "r/"}}
])";
constexpr const char* good = R"({"data": [[1, 2]]})";

/// Sends messages "0", "1" and so on, and gives the ids that failed, end to end. `groups` has a
/// letter for each message, and group "z" is on its last attempt.
std::string send(fakes::Rig& rig, std::string_view queue, const std::vector<std::string>& bodies,
                 int attempt = 1, std::string_view groups = "") {
  std::string records;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    const char group = groups.empty() ? 'a' : groups[i];
    records += std::format(R"({}{{"messageId":"{}","body":{},"eventSourceARN":"{}",)"
                           R"("attributes":{{"ApproximateReceiveCount":"{}",)"
                           R"("MessageGroupId":"{}"}}}})",
                           i > 0 ? "," : "", i, json_string(bodies[i]), queue,
                           group == 'z' ? 3 : attempt, group);
  }
  const JsonDocument event(R"({"Records":[)" + records + "]}");
  const JsonDocument reply(answer_queue(rig.work, event.root(), Routes(routes)));
  std::string failed;
  for (const Json item : reply.root()["batchItemFailures"]) {
    failed += *string_member(item, "itemIdentifier");
  }
  return failed;
}

std::string created(std::string_view key, std::uint64_t size = 10) {
  return std::format(R"({{"Records":[{{"eventName":"ObjectCreated:Put","s3":)"
                     R"({{"bucket":{{"name":"in"}},"object":{{"key":"{}","size":{}}}}}}}]}})",
                     key, size);
}

TEST_CASE("stored events are known by their own marks") {
  const auto known = [](std::string_view text) {
    return is_stored_event(JsonDocument(text).root());
  };
  CHECK(known(R"({"Records": [{"eventSource": "aws:sqs"}]})"));
  CHECK(known(R"({"Records": [{"eventSource": "aws:s3"}]})"));
  CHECK(known(R"({"Service": "Amazon S3", "Event": "s3:TestEvent"})"));
  CHECK(known(R"({"torchcdk_bulk": "score", "job": {}})"));
  CHECK_FALSE(known(R"({"Records": [[1, 2]]})"));
  CHECK_FALSE(known(R"({"Records": []})"));
  CHECK_FALSE(known(R"({"Items": [1], "data": [1]})"));
  CHECK_FALSE(known("[1]"));
}

TEST_CASE("a function with no store names the fix") {
  fakes::Rig rig;
  const JsonDocument event(R"({"Records": [{"eventSource": "aws:sqs"}]})");
  const auto answer = [&] { StoredEvents(rig.models).answer(event.root(), rig.context); };
  CHECK(fakes::error_of(answer).find("s3_client=True") != std::string::npos);
}

TEST_CASE("a message is done only once its result is stored") {
  fakes::Rig rig;
  rig.store.broken = {"s3://out/r/3.json"};
  CHECK(send(rig, "plain", {good, "{", R"({"data": [[13, 1]]})", good, good}) == "123");
  CHECK(rig.store.objects.size() == 2);
  CHECK(rig.store.objects.at("s3://out/r/4.json") == R"({"output":[[1,2]]})");
}

TEST_CASE("a message may be a batch, in which a bad item fails alone") {
  fakes::Rig rig;
  CHECK(send(rig, "plain", {good, R"({"instances": [[[3, 4]], "x"]})", good}).empty());
  CHECK(rig.store.objects.at("s3://out/r/1.json")
            .starts_with(R"({"predictions":[{"output":[[3,4]]},{"error":)"));
  CHECK(rig.store.objects.size() == 3);
}

TEST_CASE("what the deadline leaves no time for is retried, not stored") {
  fakes::Rig rig;
  rig.context.deadline = std::chrono::system_clock::now();
  CHECK(send(rig, "plain", {good, R"({"instances": [[[3, 4]]]})"}) == "01");
  CHECK(rig.store.objects.empty());
}

TEST_CASE("a FIFO queue stops at the first failure") {
  fakes::Rig rig;
  SUBCASE("of a request") { CHECK(send(rig, "q.fifo", {good, "{", good}) == "12"); }
  SUBCASE("of the store") {
    rig.store.broken = {"s3://out/r/1.json"};
    CHECK(send(rig, "q.fifo", {good, good, good}) == "12");
  }
  CHECK(rig.store.objects.size() == 1);
}

TEST_CASE("a FIFO message on its last attempt takes no other with it") {
  fakes::Rig rig;
  CHECK(send(rig, "q.fifo", {"{", good}, 2) == "01");
  CHECK(send(rig, "q.fifo", {"{", good}, 3) == "0");
}

TEST_CASE("the last attempt stores its error, but not over an answer") {
  fakes::Rig rig;
  CHECK(send(rig, "q.fifo", {"{"}, 2) == "0");
  CHECK(rig.store.objects.empty());
  rig.store.objects["s3://out/r/1.json"] = "an answer";
  CHECK(send(rig, "q.fifo", {"{", "{"}, 3) == "01");
  CHECK(rig.store.objects.at("s3://out/r/0.json").starts_with(R"({"error":{"type":"InvalidJSON")"));
  CHECK(rig.store.objects.at("s3://out/r/1.json") == "an answer");
}

TEST_CASE("a FIFO failure holds back all groups, but makes no dead letter of another") {
  fakes::Rig rig;
  CHECK(send(rig, "q.fifo", {good, "{", good, good, good}, 1, "babza") == "124");
  CHECK(rig.store.objects.size() == 2);
}

TEST_CASE("a queue with no route fails whole") {
  fakes::Rig rig;
  CHECK(fakes::error_of([&] { send(rig, "other", {good}); }).find("QueueInference") !=
        std::string::npos);
}

TEST_CASE("a bad object's result is its error, and an unreadable one is retried") {
  fakes::Rig rig;
  rig.store.objects = {{"s3://in/a b", good}, {"s3://in/bad", "{"}, {"s3://in/t.csv", "5,6"}};
  CHECK(send(rig, "news",
             {created("huge", 1ULL << 40U), created("a+b"), created("bad"), created("gone"),
              created("t.csv"), "{}"}) == "35");
  const auto& stored = rig.store.objects;
  CHECK(stored.at("s3://in/r/huge.json").starts_with(R"({"error":{"type":"TooLarge")"));
  CHECK(stored.at("s3://in/r/a b.json") == R"({"output":[[1,2]]})");
  CHECK(stored.at("s3://in/r/bad.json").starts_with(R"({"error":{"type":"InvalidJSON")"));
  CHECK(stored.at("s3://in/r/t.csv.json") == R"({"output":[[5,6]]})");
  CHECK_FALSE(stored.contains("s3://in/r/gone.json"));
}

TEST_CASE("results, folders and test events are passed over") {
  fakes::Rig rig;
  rig.store.objects = {{"s3://in/r/a.json", good}};
  CHECK(send(rig, "news",
             {created("r/a.json"), created("photos/", 0),
              R"({"Service": "Amazon S3", "Event": "s3:TestEvent"})"})
            .empty());
  CHECK(rig.store.objects.size() == 1);
}

}  // namespace
}  // namespace torchcdk
