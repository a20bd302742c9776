#pragma once

#include "engine/forward/rope.h"
#include "engine/forward/vector_math.h"

#include <variant>

// What a model computes, as typed values: the same for a folder and for the GGUF that was made from it.
namespace ql {

/// How a token's experts are chosen and weighed.
struct Routing {
    int64_t experts = 0;
    int64_t expertsPerToken = 0;
    /// Else the scores are a softmax.
    bool usesSigmoid = false;
    /// The weights of the chosen experts add up to 1, before `scale`.
    bool normalizes = true;
    float scale = 1;
    int64_t groups = 1;
    int64_t groupsPerToken = 1;
};

struct ExpertLayer {
    Routing routing;
    int64_t width = 0;
    /// Of the expert that every token goes through; 0 if there is none.
    int64_t sharedWidth = 0;
    bool gatesSharedExpert = false;
    /// Gemma 4 adds the experts to a dense MLP, each under norms of its own.
    bool isBesideMlp = false;
};

/// DeepSeek's attention, whose queries, keys and values are expanded from narrow vectors.
struct LatentRanks {
    int64_t query = 0; ///< 0 if queries come straight from the hidden state
    int64_t keyValue = 0;
    int64_t valueSize = 0;
    float epsilon = 0;
};

struct AttentionLayer {
    int64_t heads = 0;
    int64_t keyHeads = 0;
    int64_t headSize = 0;
    float scale = 1;
    int64_t window = 0; ///< 0 for none
    float scoreCap = 0; ///< likewise
    std::optional<Rope> rope;
    std::optional<LatentRanks> latent;
    /// Nothing if the tensors must tell, as in a GGUF of GLM.
    std::optional<bool> normsQueriesAndKeys;
    bool normsValues = false;
    bool hasOutputGate = false;
    bool hasSinks = false;
    /// Where it has no projection for values, the one for keys serves.
    bool valuesMayBeKeys = false;
    /// It has no keys and values of its own, and uses the last ones of a block that slides, or does not, as it does.
    bool borrowsKeysAndValues = false;
};

/// Qwen3.5's linear attention.
struct DeltaLayer {
    int64_t keyHeads = 0;
    int64_t valueHeads = 0;
    int64_t keySize = 0;
    int64_t valueSize = 0;
    int64_t convolutionTaps = 0;
};

struct BlockShape {
    std::variant<AttentionLayer, DeltaLayer> mixer;
    /// 0 if it has experts alone.
    int64_t mlpWidth = 0;
    std::optional<ExpertLayer> experts;
};

struct SwigluClamp {
    float alpha = 0;
    float limit = 0;
};

struct Hyperparameters {
    /// Throws Error for an architecture or a value that is not known, and for sizes that contradict each other. It
    /// passes over settings that are not known.
    explicit Hyperparameters(const ModelSettings& settings);

    /// 0 if the embedding must tell.
    int64_t vocabulary = 0;
    int64_t width = 0;
    /// The context that it was trained for; 0 if that is not stated.
    int64_t context = 0;
    std::vector<BlockShape> blocks;
    /// Blocks after those, which predict further tokens and are not run.
    int64_t predictionBlocks = 0;

    float normEpsilon = 0;
    bool centersNorms = false;
    float normWeightOffset = 0;
    /// What attention and the MLP add to the hidden state is normalized too.
    bool normsOutputs = false;
    /// Attention and the MLP both start from the block's input.
    bool isParallel = false;
    bool scalesBlockOutput = false;

    Nonlinearity activation = Nonlinearity::Silu;
    bool gatesMlp = true;
    /// Phi-3 stores the gate's rows and then the others in one tensor, unless its quantizer took them apart.
    bool mayFuseGate = false;
    std::optional<SwigluClamp> swigluClamp;

    float embeddingScale = 1;
    /// It adds a row of a table for each position, and so has no rope.
    bool learnsPositions = false;
    /// Gemma 4 gives each block an embedding of its own, of this width.
    int64_t blockEmbeddingWidth = 0;
    float logitCap = 0; ///< 0 for none
};

} // namespace ql
