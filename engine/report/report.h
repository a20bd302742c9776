#pragma once

#include "engine/core/boxed.h"
#include "engine/core/name_parts.h"
#include "engine/core/shape.h"
#include "engine/formats/scheme.h"
#include "engine/formats/step.h"
#include "engine/overrides/overrides.h"
#include "engine/pairing/status.h"
#include "engine/report/diagnosis.h"
#include "engine/report/findings.h"
#include "engine/report/harm.h"
#include "engine/report/output_error.h"
#include "engine/report/saved_plan.h"

#include <functional>
#include <map>
#include <memory>

// The results of a comparison, as plain values. Nothing here refers to a file or a decoder.
namespace ql {

struct Audit;

/// The fixed sums that every error metric derives from. With r the reference, c the candidate and e = c - r:
struct Sums {
    int64_t count = 0;
    double absError = 0;
    double squaredError = 0;
    double signedError = 0;
    double referenceSquared = 0;
    double candidateSquared = 0;
    double dot = 0;
    double maxAbsError = 0;
    /// With each square weighted by its input's importance; 0 without one.
    double weightedSquaredError = 0;
    double weightedReferenceSquared = 0;
    /// Weights where e is NaN or infinite. They are left out of the sums, and make every error metric NaN.
    /// The same non-finite value on both sides is no error.
    uint64_t nonFiniteErrors = 0;

    void merge(const Sums& other);
    bool operator==(const Sums&) const = default;
};

/// What an adapter adds to a tensor: its settings, and the sums of that change d.
struct Delta {
    int64_t rank = 0; ///< 0 for a change that is stored whole, and for a group whose members differ
    double alpha = 0;
    double scale = 0;
    int64_t count = 0;
    double absolute = 0;
    double squared = 0;
    double peak = 0;
    double dot = 0; ///< of d and e

    void merge(const Delta& other);
    bool operator==(const Delta&) const = default;
};

constexpr std::array kPercentiles{0.5, 0.95, 0.99, 0.999};
using Percentiles = std::array<double, kPercentiles.size()>;

/// How one model stores one tensor.
struct Storage {
    std::string name;   ///< in that model; may be empty if it is the row's
    std::string format; ///< Scheme::name()
    Layout layout = Layout::Other;
    std::optional<uint32_t> ggmlType; ///< BlockType::id
    std::string dtype;                ///< of the codes or values on disk, as torch spells it
    bool quantized = false;
    int bits = 0;
    std::optional<int64_t> groupSize; ///< as in Scheme
    /// Both 0 for a tied tensor, which is counted where it is stored. An import may know the weights and no bytes.
    uint64_t bytes = 0;
    int64_t weights = 0;
    /// The key of the config's rule that changed its scheme; empty if none did.
    std::string overridingRule;
    /// As in Scheme.
    int lowestCode = 0;
    std::vector<int> endpointCodes;
    std::vector<int> saturatedCodes;
    /// Set by an import whose maker decoded to another type than float32.
    std::string decodedDtype;

    bool operator==(const Storage&) const = default;
};

/// What an entry's figures rest on.
enum class Basis : uint8_t {
    Headers, ///< its weights have not been read
    Weights,
    Stated, ///< by another program's file, which is all that there will be
};
constexpr auto kBasisNames = std::to_array<std::string_view>({"headers", "weights", "stated"});

/// One tensor of one model.
struct Entry {
    Status status = Status::Ok;
    Basis basis = Basis::Headers;
    /// The cause of a failure, or else caveats on the numbers.
    std::vector<Problem> problems;
    Steps steps;
    Boxed<Storage> storage;
    std::optional<Sums> sums;
    std::optional<Percentiles> absErrorPercentiles;
    std::vector<uint64_t> codeCounts; ///< lowest stored code first
    uint64_t nonFiniteValues = 0;
    Boxed<Detail> detail;

    Boxed<Delta> delta;
    /// Empty unless it was asked for, and some token passed through the tensor.
    Boxed<Harm> harm;
    /// Empty if it is as it should be.
    std::vector<Diagnosis> diagnoses;
    /// Metrics that another program's file gives without the sums behind them.
    std::vector<std::pair<std::string, double>> stated;

    /// Gives it the status that follows from `problem`.
    void fail(Problem problem);
    [[nodiscard]] bool hasProblem(Problem::Kind kind) const;
    /// Its problems in words; empty if it has none.
    [[nodiscard]] std::string message() const;
    /// The model does not store it, and uses another tensor in its place.
    [[nodiscard]] bool isTied() const { return hasStep(steps, Step::Kind::Tied); }
    bool operator==(const Entry&) const = default;
};

struct TensorRecord {
    std::string name;
    std::optional<Shape> shape;
    NameParts place;
    std::string subsystem;
    Entry reference;
    std::vector<Entry> candidates;

    /// 0 if it is unknown.
    [[nodiscard]] int64_t elements() const;
    [[nodiscard]] bool isMatrix() const;
    /// False if some candidate's entry is NotComputed.
    [[nodiscard]] bool isComputed() const;
    /// What the model of one of its entries calls it.
    [[nodiscard]] const std::string& nameIn(const Entry& entry) const {
        return entry.storage && !entry.storage->name.empty() ? entry.storage->name : name;
    }
    bool operator==(const TensorRecord&) const = default;
};

using RecordPtr = std::shared_ptr<const TensorRecord>;

struct ModelInfo {
    std::string label;
    std::string format; ///< the scheme that holds the most weights
    bool quantized = false;
    bool isAdapter = false;
    /// Its entries were taken from a file of results, so its weights are not at hand even if the reference's are.
    bool isFromResults = false;
    uint64_t fileBytes = 0;
    uint64_t storedBytes = 0; ///< of the tensors, without headers
    int64_t weights = 0;      ///< 0 if the shape of some tensor is unknown
    int64_t quantizedWeights = 0;
    std::string baseModel; ///< a repo id
    std::vector<std::pair<std::string, std::string>> metadata;
    /// Files that cannot be opened.
    std::vector<Problem> problems;
    std::vector<std::string> notes;
    std::shared_ptr<const Overrides> overrides = std::make_shared<Overrides>();
    /// Of its config, tokenizer and files. Null for the reference, for an import, and until a run has made it.
    std::shared_ptr<const Audit> audit;
    /// Empty unless it was asked for. The reference has none.
    Boxed<OutputError> output;
    /// Its entries have their harm.
    bool hasHarm = false;

    /// Of its files or, where those are unknown, its tensors. 0 if neither is known.
    [[nodiscard]] uint64_t size() const { return fileBytes > 0 || isAdapter ? fileBytes : storedBytes; }
    [[nodiscard]] std::optional<double> bitsPerWeight() const;
};

/// ModelInfo::format, from the weights of each format by whether it is quantized: "Q4_K", or "mostly Q4_K".
std::string mainFormatOf(const std::map<std::pair<bool, std::string>, int64_t>& weightsByFormat);

/// Where a report's figures come from.
enum class Origin : uint8_t { Measured, TensorCsv, LlamaLog, MergeReport, TrellisManifest, Config };
/// What people call such a file.
constexpr auto kOriginNames = std::to_array<std::string_view>(
    {"", "tensor CSV", "llama.cpp log", "LoRA merge report", "trellis manifest", "quantization config"});

constexpr std::string_view originName(Origin origin) {
    return kOriginNames.at(static_cast<size_t>(origin));
}

/// One share of a comparison.
struct ReportPart {
    static constexpr int kMostParts = 100'000;

    int number = 0; ///< from 1
    int count = 0;
    /// Equal for the parts of one comparison.
    std::string inputs;
    size_t tensors = 0; ///< of the whole
    /// Where each of its rows stands in the whole. Empty if it has them all, with the others' NotComputed.
    std::vector<TensorId> places;
};

/// Cheap to copy: records are shared.
struct Report {
    enum class Kind : uint8_t {
        Empty,
        ModelAlone,
        AdapterAlone,
        Errors,      ///< against an original
        Differences, ///< against a reference that is quantized too
    };

    /// Absent for one model alone.
    std::optional<ModelInfo> reference;
    std::vector<ModelInfo> candidates;
    std::string importanceFile;     ///< its name; empty if none was used
    std::string adapter;            ///< its label; likewise
    std::vector<RecordPtr> tensors; ///< in natural order
    /// They derive from all the rest; see findings/findings.h.
    std::vector<Finding> findings;
    Origin origin = Origin::Measured;
    /// The pattern that chose the tensors to compute; empty if none did.
    std::string only;
    std::optional<ReportPart> part;
    /// The KL divergence above which a candidate has a finding, if the user set one.
    std::optional<double> maxKl;
    /// The codes of the findings that the user has accepted.
    std::vector<FindingCode> waived;
    /// What the user had planned for the reference when the report was saved.
    Boxed<SavedPlan> plan;
    /// Tensors that were not computed have no row either, as in reports of format 1.
    bool lacksRows = false;
    /// It was measured when only the size of an error was judged, as in format 1, and not where it lies.
    bool lacksSurveys = false;

    [[nodiscard]] Kind kind() const;
    [[nodiscard]] bool isDifference() const { return kind() == Kind::Differences; }
    [[nodiscard]] bool isImported() const { return origin != Origin::Measured; }

    [[nodiscard]] IdRange<TensorId> tensorIds() const { return IdRange<TensorId>(tensors.size()); }
    [[nodiscard]] IdRange<CandidateId> candidateIds() const { return IdRange<CandidateId>(candidates.size()); }
    /// In order. `test` is called from several threads.
    [[nodiscard]] std::vector<TensorId> tensorsWhere(const std::function<bool(TensorId)>& test) const;
    [[nodiscard]] ModelId modelIdOf(CandidateId candidate) const { return ModelId{candidate + (reference ? 1 : 0)}; }
    /// Nothing for the reference.
    [[nodiscard]] std::optional<CandidateId> candidateOf(ModelId model) const;
    [[nodiscard]] const ModelInfo& modelOf(const Finding& finding) const {
        return finding.candidate ? candidates.at(*finding.candidate) : reference.value();
    }
    /// For loops over many tensors in rising order, which would otherwise spend their time waiting for memory.
    [[nodiscard]] const Entry& entryOf(TensorId tensor, CandidateId candidate) const;
    /// It has a row for every tensor, and each is computed.
    [[nodiscard]] bool isComplete() const;
    [[nodiscard]] bool hasFailures() const;
    /// Some candidate was run, or was meant to be.
    [[nodiscard]] bool hasOutputError() const;
    [[nodiscard]] bool hasHarm() const;
    /// Labels in the order reference, candidates. Equal labels get a number.
    void setLabels(const std::vector<std::string>& labels);
    [[nodiscard]] std::vector<std::string> labels() const;
};

using ReportPtr = std::shared_ptr<const Report>;

} // namespace ql
