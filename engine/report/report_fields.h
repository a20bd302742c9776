#pragma once

#include "engine/report/audit.h"
#include "engine/report/report.h"

// The JSON report's layout, stated once for the writer and the reader: visitFields(value, visit) calls
// visit(key, field) for each stored field. A released key never changes its meaning; see docs/report.md.
namespace ql {

constexpr int kReportFormatVersion = 2;
constexpr std::string_view kReportFormatName = "quantloupe-report";

/// An enumeration is stored by name.
constexpr const auto& namesOf(Status /*any*/) {
    return kStatusNames;
}
constexpr const auto& namesOf(Verdict /*any*/) {
    return kVerdictNames;
}

constexpr const auto& namesOf(Cause /*any*/) {
    return kCauseNames;
}
constexpr const auto& namesOf(Severity /*any*/) {
    return kSeverityNames;
}

constexpr const auto& namesOf(FindingCode /*any*/) {
    return kFindingCodeNames;
}
constexpr const auto& namesOf(Problem::Kind /*any*/) {
    return kProblemKindNames;
}
constexpr const auto& namesOf(Problem::Owner /*any*/) {
    return kProblemOwnerNames;
}
constexpr const auto& namesOf(Step::Kind /*any*/) {
    return kStepNames;
}
constexpr const auto& namesOf(Symptom /*any*/) {
    return kSymptomNames;
}
constexpr const auto& namesOf(Region::Kind /*any*/) {
    return kRegionKindNames;
}
constexpr const auto& namesOf(Basis /*any*/) {
    return kBasisNames;
}
constexpr const auto& namesOf(Layout /*any*/) {
    return kLayoutNames;
}
constexpr const auto& namesOf(Dialect /*any*/) {
    return kDialectNames;
}
constexpr const auto& namesOf(Server /*any*/) {
    return kServerNames;
}
constexpr const auto& namesOf(Refusal::Setting /*any*/) {
    return kRefusedSettingNames;
}
constexpr const auto& namesOf(Stage::Kind /*any*/) {
    return kStageKindNames;
}
constexpr const auto& namesOf(Origin /*any*/) {
    return kOriginNames;
}
constexpr const auto& namesOf(Difference::Topic /*any*/) {
    return kTopicNames;
}
constexpr const auto& namesOf(Difference::Effect /*any*/) {
    return kEffectNames;
}
constexpr const auto& namesOf(Defect::Kind /*any*/) {
    return kDefectKindNames;
}
constexpr const auto& namesOf(AuditCheck::Kind /*any*/) {
    return kAuditCheckNames;
}

template <class T>
concept Id = std::is_same_v<T, TensorId> || std::is_same_v<T, CandidateId>;

template <class T>
concept Named = requires(T value) { namesOf(value); };

/// Matches `Type` and `const Type`.
template <class T, class Type>
concept Is = std::is_same_v<std::remove_const_t<T>, Type>;

void visitFields(Is<Extent> auto& value, auto&& visit) {
    visit("rows", value.rows);
    visit("cols", value.cols);
}

void visitFields(Is<Rect> auto& value, auto&& visit) {
    visit("row", value.row);
    visit("col", value.col);
    visit("rows", value.rows);
    visit("cols", value.cols);
}

void visitFields(Is<Histogram> auto& value, auto&& visit) {
    visit("low", value.low);
    visit("high", value.high);
    visit("counts", value.counts);
}

void visitFields(Is<Profile> auto& value, auto&& visit) {
    visit("bin_size", value.binSize);
    visit("rms", value.rms);
}

void visitFields(Is<CellMap> auto& value, auto&& visit) {
    visit("rect", value.rect);
    visit("cell", value.cell);
    visit("rms", value.rms);
    visit("peak", value.peak);
}

void visitFields(Is<WeightError> auto& value, auto&& visit) {
    visit("row", value.row);
    visit("col", value.col);
    visit("reference", value.reference);
    visit("candidate", value.candidate);
}

void visitFields(Is<Detail> auto& value, auto&& visit) {
    visit("values", value.values);
    visit("errors", value.errors);
    visit("rows", value.rows);
    visit("columns", value.columns);
    visit("importance", value.importance);
    visit("map", value.map);
    visit("largest_errors", value.largestErrors);
    visit("exhaustive", value.isExhaustive);
}

void visitFields(Is<Sums> auto& value, auto&& visit) {
    visit("elements", value.count);
    visit("sum_abs_error", value.absError);
    visit("sum_squared_error", value.squaredError);
    visit("sum_signed_error", value.signedError);
    visit("reference_sum_squared", value.referenceSquared);
    visit("candidate_sum_squared", value.candidateSquared);
    visit("dot_product", value.dot);
    visit("max_abs_error", value.maxAbsError);
    visit("weighted_squared_error", value.weightedSquaredError);
    visit("weighted_reference_squared", value.weightedReferenceSquared);
    visit("non_finite_errors", value.nonFiniteErrors);
}

void visitFields(Is<Delta> auto& value, auto&& visit) {
    visit("rank", value.rank);
    visit("alpha", value.alpha);
    visit("scale", value.scale);
    visit("elements", value.count);
    visit("sum_abs", value.absolute);
    visit("sum_squared", value.squared);
    visit("max_abs", value.peak);
    visit("dot_error", value.dot);
}

void visitFields(Is<Harm> auto& value, auto&& visit) {
    visit("kl_divergence", value.divergence);
    visit("output_sum_squared", value.outputSquared);
    visit("output_sum_squared_error", value.outputSquaredError);
}

void visitFields(Is<SavedPlan::Layer> auto& value, auto&& visit) {
    visit("name", value.name);
    visit("type", value.type);
    visit("pinned", value.isPinned);
}

void visitFields(Is<SavedPlan> auto& value, auto&& visit) {
    visit("quantizer", value.quantizer);
    visit("budget", value.budget);
    visit("allowed_types", value.allowedTypes);
    visit("layers", value.layers);
}

void visitFields(Is<Region> auto& value, auto&& visit) {
    visit("kind", value.kind);
    visit("count", value.count);
    visit("first", value.first);
}

void visitFields(Is<Diagnosis> auto& value, auto&& visit) {
    visit("symptom", value.symptom);
    visit("cause", value.cause);
    visit("region", value.region);
    visit("gain", value.gain);
    visit("relative_l2", value.error);
    visit("excess", value.excess);
    visit("amount", value.amount);
    visit("expected_relative_l2", value.expectedError);
    visit("other", value.other);
    visit("other_amount", value.otherAmount);
    visit("weight", value.weight);
}

void visitFields(Is<Problem> auto& value, auto&& visit) {
    visit("kind", value.kind);
    visit("owner", value.owner);
    visit("file", value.file);
    visit("tensor", value.tensor);
    visit("cause", value.cause);
}

void visitFields(Is<Step> auto& value, auto&& visit) {
    visit("kind", value.kind);
    visit("subject", value.subject);
}

void visitFields(Is<Finding> auto& value, auto&& visit) {
    visit("code", value.code);
    visit("severity", value.severity);
    visit("candidate", value.candidate);
    visit("tensor", value.tensor);
    visit("seen", value.seen);
    visit("advice", value.advice);
    visit("tensors", value.tensors);
    visit("weight", value.weight);
    visit("waived", value.waived);
}

void visitFields(Is<Storage> auto& value, auto&& visit) {
    visit("name", value.name);
    visit("format", value.format);
    visit("layout", value.layout);
    visit("ggml_type", value.ggmlType);
    visit("dtype", value.dtype);
    visit("quantized", value.quantized);
    visit("bits", value.bits);
    visit("group_size", value.groupSize);
    visit("bytes", value.bytes);
    visit("weights", value.weights);
    visit("overriding_rule", value.overridingRule);
    visit("lowest_code", value.lowestCode);
    visit("endpoint_codes", value.endpointCodes);
    visit("saturated_codes", value.saturatedCodes);
    visit("decoded_dtype", value.decodedDtype);
}

void visitFields(Is<Entry> auto& value, auto&& visit) {
    visit("status", value.status);
    visit("basis", value.basis);
    visit("problems", value.problems);
    visit("steps", value.steps);
    visit("storage", value.storage);
    visit("sums", value.sums);
    visit("abs_error_percentiles", value.absErrorPercentiles);
    visit("code_counts", value.codeCounts);
    visit("non_finite_values", value.nonFiniteValues);
    visit("detail", value.detail);

    visit("delta", value.delta);
    visit("harm", value.harm);
    visit("diagnoses", value.diagnoses);

    visit("stated", value.stated);
}

/// Words for scripts that show a report. They are written, and never read back.
void visitTexts(const auto& /*value*/, auto&& /*visit*/) {}

void visitTexts(const Finding& value, auto&& visit) {
    visit("message", value.message());
}

void visitTexts(const Entry& value, auto&& visit) {
    visit("message", value.message());
    visit("transform", textOf(value.steps));
}

void visitFields(Is<TensorRecord> auto& value, auto&& visit) {
    visit("name", value.name);
    visit("shape", value.shape);
    visit("stack", value.place.stack);
    visit("block", value.place.block);
    visit("expert", value.place.expert);
    visit("kind", value.place.kind);
    visit("subsystem", value.subsystem);
    visit("reference", value.reference);
    visit("candidates", value.candidates);
}

void visitFields(Is<DeclaredScheme> auto& value, auto&& visit) {
    visit("bits", value.bits);
    visit("group_size", value.groupSize);
    visit("sym", value.symmetric);
    visit("data_type", value.dataType);
    visit("input_scale", value.hasInputScale);
}

void visitFields(Is<ServerReading> auto& value, auto&& visit) {
    visit("server", value.server);
    visit("scheme", value.scheme);
}

void visitFields(Is<Refusal> auto& value, auto&& visit) {
    visit("server", value.server);
    visit("setting", value.setting);
    visit("value", value.value);
}

void visitFields(Is<Rule> auto& value, auto&& visit) {
    visit("key", value.key);
    visit("is_pattern", value.isPattern);
    visit("settings", value.settings);
    visit("matches", value.matches);
    visit("wins", value.wins);
    visit("problem", value.problem);
    visit("verdict", value.verdict);
    visit("remark", value.remark);
    visit("expanded_from", value.expandedFrom);
    visit("cost_bytes", value.costBytes);
}

void visitFields(Is<LayerOverride> auto& value, auto&& visit) {
    visit("layer", value.layer);
    visit("declared", value.declared);
    visit("rule", value.rule);
    visit("losers", value.losers);
    visit("overridden", value.isOverridden);
    visit("stored_bits", value.storedBits);
    visit("stored_group_size", value.storedGroupSize);
    visit("missing_companions", value.missingCompanions);
    visit("readings", value.readings);
    visit("fused_conflict", value.fusedConflict);
}

void visitTexts(const LayerOverride& value, auto&& visit) {
    visit("in_vllm", value.textOf(Server::Vllm));
    visit("in_sglang", value.textOf(Server::Sglang));
}

void visitFields(Is<Overrides> auto& value, auto&& visit) {
    visit("dialect", value.dialect);
    visit("method", value.method);
    visit("defaults", value.defaults);
    visit("rules", value.rules);
    visit("layers", value.layers);
    visit("partial", value.isPartial);
    visit("lacks_config", value.lacksConfig);
    visit("refusals", value.refusals);
}

void visitTexts(const Overrides& value, auto&& visit) {
    std::vector<std::string> warnings(value.refusals.size());
    std::ranges::transform(value.refusals, warnings.begin(), &Refusal::text);
    visit("warnings", warnings);
}

void visitFields(Is<ScoredText> auto& value, auto&& visit) {
    visit("name", value.name);
    visit("id", value.id);
    visit("tokens", value.tokens);
    visit("contexts", value.contexts);
    visit("scored_tokens", value.scoredTokens);
}

void visitFields(Is<Stage> auto& value, auto&& visit) {
    visit("kind", value.kind);
    visit("block", value.block);
}

void visitFields(Is<Divergence> auto& value, auto&& visit) {
    visit("mean", value.mean);
    visit("standard_error", value.standardError);
    visit("median", value.median);
    visit("p99", value.p99);
    visit("top1_agreement", value.top1Agreement);
    visit("reference_perplexity", value.referencePerplexity);
    visit("stretches", value.stretches);
}

void visitFields(Is<Prediction> auto& value, auto&& visit) {
    visit("token", value.token);
    visit("probability", value.probability);
}

void visitFields(Is<ChangedToken> auto& value, auto&& visit) {
    visit("context", value.context);
    visit("position", value.position);
    visit("kl_divergence", value.divergence);
    visit("before", value.before);
    visit("next", value.next);
    visit("reference", value.reference);
    visit("candidate", value.candidate);
}

void visitFields(Is<Control> auto& value, auto&& visit) {
    visit("scored_tokens", value.scoredTokens);
    visit("kl_divergence", value.divergence);
    visit("candidate_kl_divergence", value.candidateDivergence);
    visit("drift", value.drift);
}

void visitFields(Is<OutputError> auto& value, auto&& visit) {
    visit("text", value.text);
    visit("problem", value.problem);
    visit("perplexity", value.perplexity);
    visit("kl_divergence", value.divergence);
    visit("drift", value.drift);
    visit("changed_tokens", value.changedTokens);
    visit("control", value.control);
    visit("non_finite_at", value.nonFiniteAt);
    visit("past_float16_at", value.pastFloat16At);
    visit("quantizes_activations", value.quantizesActivations);
    visit("quantizes_kv_cache", value.quantizesKvCache);
    visit("borrows_settings", value.borrowsSettings);
}

void visitFields(Is<Statement> auto& value, auto&& visit) {
    visit("file", value.file);
    visit("key", value.key);
    visit("value", value.value);
    visit("is_default", value.isDefault);
}

void visitFields(Is<Difference> auto& value, auto&& visit) {
    visit("topic", value.topic);
    visit("effect", value.effect);
    visit("own", value.own);
    visit("reference", value.reference);
}

void visitFields(Is<Defect> auto& value, auto&& visit) {
    visit("kind", value.kind);
    visit("settings", value.settings);
    visit("names", value.names);
    visit("expected", value.expected);
    visit("found", value.found);
    visit("is_certain", value.isCertain);
}

void visitFields(Is<AuditCheck> auto& value, auto&& visit) {
    visit("kind", value.kind);
    visit("obstacle", value.obstacle);
}

void visitFields(Is<Audit> auto& value, auto&& visit) {
    visit("checks", value.checks);
    visit("defects", value.defects);
    visit("differences", value.differences);
}

void visitFields(Is<ModelInfo> auto& value, auto&& visit) {
    visit("label", value.label);
    visit("format", value.format);
    visit("quantized", value.quantized);
    visit("is_adapter", value.isAdapter);
    visit("from_results", value.isFromResults);
    visit("file_bytes", value.fileBytes);
    visit("stored_bytes", value.storedBytes);
    visit("weights", value.weights);
    visit("quantized_weights", value.quantizedWeights);
    visit("base_model", value.baseModel);
    visit("metadata", value.metadata);
    visit("problems", value.problems);
    visit("notes", value.notes);
    visit("overrides", value.overrides);
    visit("audit", value.audit);
    visit("output_error", value.output);
    visit("has_harm", value.hasHarm);
}

void visitFields(Is<ReportPart> auto& value, auto&& visit) {
    visit("number", value.number);
    visit("count", value.count);
    visit("inputs", value.inputs);
    visit("tensors", value.tensors);
    visit("places", value.places);
}

void visitFields(Is<Report> auto& value, auto&& visit) {
    visit("reference", value.reference);
    visit("candidates", value.candidates);
    visit("importance_file", value.importanceFile);
    visit("imported_from", value.origin);
    visit("adapter", value.adapter);
    visit("only", value.only);
    visit("part", value.part);
    visit("max_kl", value.maxKl);
    visit("waived", value.waived);
    visit("plan", value.plan);
    visit("lacks_rows", value.lacksRows);
    visit("lacks_surveys", value.lacksSurveys);
    visit("findings", value.findings);
    visit("tensors", value.tensors);
}

} // namespace ql
