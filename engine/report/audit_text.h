#pragma once

#include "engine/report/audit.h"
#include "engine/report/summary_tables.h"

// An audit in words, for findings, the terminal and the window alike.
namespace ql {

/// "a", "a and b", or the first three "and 5 more".
std::string someOf(std::span<const std::string> names);

/// "config.json has rope_theta 10000". Several are taken to be from one file.
std::string describeStatements(std::span<const Statement> statements);
/// Two sentences, each with one side's file, key and value.
std::string describeDifference(const Difference& difference, std::string_view separator = " ");

std::string_view topicTitle(Difference::Topic topic);
std::string_view effectTitle(Difference::Effect effect);
/// What a check looks at: "the config against the tensors".
std::string_view subjectOf(AuditCheck::Kind check);

/// One way in which a candidate departs from the reference.
struct ListedDifference {
    CandidateId candidate{};
    Difference difference;
};
/// Those of all candidates, the gravest first.
std::vector<ListedDifference> differencesIn(const Report& report);

} // namespace ql
