#pragma once

#include "tests/support/helpers.h"

// Checks against what the real producers wrote into tests/fixtures.
namespace ql::test {

/// For initTestCase_data() and init(): every test then runs on each instruction set.
void addSimdTargets();
void useSimdTarget();

/// The whole weight, and random rectangles of it, equal the F32 tensor of its name in `answers`, within a share
/// of its largest magnitude.
void verifyDecodes(const Weight& weight, const fs::path& answers, double tolerance = 0);
/// The report's CSV agrees with an expected.csv to 1e-6.
void verifyAnswerSheet(const Report& report, const fs::path& path);

} // namespace ql::test
