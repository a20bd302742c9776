#pragma once

#include "engine/forward/activations.h"
#include "engine/forward/band_reader.h"
#include "engine/forward/batch.h"
#include "engine/forward/curvature.h"
#include "engine/pairing/roles.h"

#include <map>

// A stage of a model, such as one block, as a list of operations on activations. It is built from the headers alone, so
// that what a model lacks, and what it will cost, is known before any weight is read.
namespace ql {

struct Pass;

/// A tensor of the model in its canonical layout: a row per output, and a vector as one row.
struct Parameter {
    Extent extent;
    /// Throws Error.
    std::function<MatrixPtr()> open;
    /// Without a part for a constant.
    Role role;

    /// Itself, or what stands in for it in this pass. Throws Error.
    [[nodiscard]] MatrixPtr matrix(const Pass& pass) const;
    /// All of a small one. Throws Error or Cancelled.
    [[nodiscard]] std::vector<float> values(const Pass& pass) const;
};

using InputActivations = std::span<const Activations* const>;

/// One operation as the backward pass reaches it.
struct Backflow {
    InputActivations in;
    const Activations& out;
    const Activations& ofOut; ///< the gradient
    InputActivations ofIn;    ///< the gradient of each input, to add to
    /// For each row, its token of the batch. They rise, and an expert has only some.
    std::span<const int64_t> tokens;
};

class Operation;

/// What all operations of one run share.
struct Pass {
    const Batch& batch;
    std::stop_token stop;
    /// Told the Cost::flops of each operation when it is done.
    std::function<void(double)> onProgress;
    FloatPool& memory;
    /// Shown each operation on the way back. The experts of a block call it at the same time.
    std::function<void(const Operation&, const Backflow&)> onBackflow;

    /// One parameter, and the matrix that is used in its place.
    const Parameter* replaced = nullptr;
    MatrixPtr standIn;

    std::shared_ptr<Pool<BandReader>> readers = std::make_shared<Pool<BandReader>>();
};

struct Cost {
    /// Floating-point operations, with decoding counted as the number that would take as long.
    double flops = 0;
    /// Features of a token that are in memory at once. For an operation, those beyond its inputs and its output.
    int64_t features = 0;
    /// The same for a backward pass, which keeps every result.
    int64_t keptFeatures = 0;
};

class Operation {
public:
    Operation() = default;
    Operation(const Operation&) = delete;
    Operation& operator=(const Operation&) = delete;
    virtual ~Operation() = default;

    /// Fills all of `out`. Throws Error or Cancelled.
    virtual void forward(InputActivations in, const Activations& out, Pass& pass) const = 0;
    /// Adds to the gradient of each input. Throws Error or Cancelled.
    virtual void backward(const Backflow& flow, Pass& pass) const = 0;
    /// The tensors of the model that forward() reads.
    [[nodiscard]] virtual std::vector<const Parameter*> parameters() const { return {}; }
    /// For an operation whose one parameter is a matrix that quantizers round.
    [[nodiscard]] virtual std::optional<CurvaturePart> curvature(const Backflow& /*flow*/, Pass& /*pass*/) const {
        return std::nullopt;
    }
    /// True if `out` may be the first input itself.
    [[nodiscard]] virtual bool worksInPlace() const { return false; }
    /// `tokens` may be an average, and fewer than the batch has. What costs little beside the products counts as
    /// nothing.
    [[nodiscard]] virtual Cost cost(double /*tokens*/, const Batch& /*batch*/) const { return {}; }
};

/// Those that are there, for Operation::parameters().
std::vector<const Parameter*> presentAmong(std::initializer_list<const std::optional<Parameter>*> parameters);

/// What one stage hands on to later ones. Some of Gemma 4's blocks use the keys and values of an earlier block.
enum class Stream : uint8_t { Hidden, SlidingKeys, SlidingValues, FullKeys, FullValues };
using State = std::map<Stream, Activations>;

/// Stands for the result of an operation while a graph is built.
struct Value {
    size_t index = 0;
    int64_t width = 0;
};

class Graph {
public:
    /// What the state holds in `stream` when the graph starts.
    Value input(Stream stream, int64_t width);
    /// Makes `value` what the state holds in `stream` afterwards.
    void output(Stream stream, Value value) { m_outputs[stream] = value.index; }

    template <class Kind, class... Arguments>
    Value add(int64_t width, std::vector<Value> inputs, Arguments&&... arguments) {
        return append({std::make_unique<Kind>(std::forward<Arguments>(arguments)...), std::move(inputs), width});
    }

    /// Frees each result after its last use. Throws Error or Cancelled.
    void run(State& state, int64_t tokens, Pass& pass, bool reportsProgress = true) const;
    /// Runs from `start` again, and turns the `gradients` of the state after it into those of `start`. A stream without
    /// one has no effect. Throws Error or Cancelled.
    void runBack(const State& start, State& gradients, std::span<const int64_t> tokens, Pass& pass,
                 bool reportsProgress = true) const;
    [[nodiscard]] Cost cost(double tokens, const Batch& batch) const;

private:
    struct Node {
        std::unique_ptr<const Operation> operation; ///< null for an input
        std::vector<Value> inputs;
        int64_t width = 0;
        size_t lastUse = 0; ///< the last node that reads it
    };

    Value append(Node node);
    /// The result of every node. Those of the inputs are copies.
    [[nodiscard]] std::vector<Activations> allResults(const State& start, int64_t tokens, Pass& pass,
                                                      bool reportsProgress) const;
    [[nodiscard]] bool isSpentAfter(size_t value, size_t node) const;
    [[nodiscard]] bool overwritesInput(size_t node) const;

    std::vector<Node> m_nodes;
    std::map<Stream, size_t> m_inputs;
    std::map<Stream, size_t> m_outputs;
};

} // namespace ql
