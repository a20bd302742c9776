#include "engine/pairing/folds.h"

#include "engine/core/files.h"
#include "engine/core/name_parts.h"
#include "engine/core/pattern.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

#include <unordered_map>

namespace ql {
namespace {

struct Tables {
    struct Norms {
        Pattern consumers;
        std::vector<std::string> names; ///< within the block; the first that exists counts
    };

    Pattern offsetNormModels;
    std::vector<Norms> norms;
    /// By a consumer's last word: what may produce its inputs, in the same module.
    std::map<std::string, std::vector<std::string>, std::less<>> siblings;
};

const Tables& tables() {
    static const Tables loaded = [] {
        const Json root = parseJson(readResource("pairing/folds.json"), "folds.json");
        Tables result{Pattern(root.at("offset_norm_models").get<std::string>()), {}, {}};
        for (const Json& row : root.at("norms"))
            result.norms.push_back({Pattern(row.at("consumers").get<std::string>()), textsOf(row.at("first_of"))});
        for (const auto& [consumer, producers] : root.at("siblings").items())
            result.siblings.emplace(consumer, textsOf(producers));
        return result;
    }();
    return loaded;
}

/// Outputs and inputs.
Extent extentOf(const Job& job, size_t slot) {
    const Extent stored = matrixExtent(job.reference.shape().value());
    return job.candidates[slot].folding.isTransposed ? Extent{stored.cols, stored.rows} : stored;
}

class Linker {
public:
    Linker(const Model& reference, const Model& candidate, size_t slot, std::vector<Job>& jobs) : m_slot(slot) {
        for (const Model* model : {&reference, &candidate}) {
            m_normOffset = tables().offsetNormModels.matches(model->checkpoint().config.modelType) ? 1 : m_normOffset;
            m_isAwq |= model->checkpoint().config.method() == "awq";
        }
        for (Job& job : jobs) {
            if (job.candidates[slot].status != Status::Absent)
                m_jobs.emplace(withoutSuffix(job.name, ".weight"), &job);
        }
        for (Job& job : jobs) {
            if (isPaired(&job) && job.reference.shape().value().size() == 2)
                m_layers.emplace_back(&job, splitName(job.name));
        }
        std::erase_if(m_layers, [](const auto& layer) { return !layer.second.block; });
    }

    void linkNorms() {
        std::map<Job*, std::vector<Job*>> consumersOfNorm;
        for (const auto& [job, place] : m_layers) {
            if (Job* norm = normOf(place); norm != nullptr && takesInputs(*job, extentOf(*norm, m_slot).area()))
                consumersOfNorm[norm].push_back(job);
        }
        for (const auto& [norm, consumers] : consumersOfNorm) {
            const Job* largest = std::ranges::max(consumers, {}, [&](Job* job) { return extentOf(*job, m_slot).rows; });
            const NameParts place = splitName(norm->name);
            const FoldPtr fold = link(Fold::Source::Norm, *norm, *largest, {});
            for (Job* consumer : consumers)
                consumer->candidates[m_slot].folding.ofInputs = fold;
            m_normsOfBlock[blockPrefix(place)].push_back(fold);
        }
    }

    void linkSiblings() {
        for (const auto& [job, place] : m_layers) {
            const std::string_view layer = withoutSuffix(job->name, ".weight");
            const size_t lastWord = layer.rfind('.') + 1;
            const auto row = tables().siblings.find(layer.substr(lastWord));
            Job* producer = row == tables().siblings.end() ? nullptr : firstOf(layer.substr(0, lastWord), row->second);
            if (producer != nullptr && producer->name.ends_with(".scales"))
                job->candidates[m_slot].folding.ofInputs = link(Fold::Source::Stored, *producer, *job, {});
            else if (isPaired(producer) && producer->reference.shape().value().size() == 2)
                linkRows(*producer, *job, m_normsOfBlock[blockPrefix(place)]);
        }
    }

private:
    static std::string blockPrefix(const NameParts& place) {
        return concat(place.stack, place.stack.empty() ? "" : ".", place.block.value(), ".");
    }

    [[nodiscard]] bool isPaired(const Job* job) const {
        return job != nullptr && job->reference.isDecodable() && job->candidates[m_slot].status == Status::Ok &&
               elementCount(job->reference.shape().value()) > 0;
    }

    [[nodiscard]] Job* firstOf(std::string_view prefix, const std::vector<std::string>& names) const {
        for (const std::string& name : names) {
            if (const auto found = m_jobs.find(concat(prefix, name)); found != m_jobs.end())
                return found->second;
        }
        return nullptr;
    }

    Job* normOf(const NameParts& place) {
        const auto [known, isNew] = m_normsOfKind.try_emplace(place.kind);
        if (isNew) {
            known->second = std::ranges::find_if(tables().norms,
                                                 [&](const auto& row) { return row.consumers.matches(place.kind); });
        }
        Job* norm = known->second == tables().norms.end() ? nullptr : firstOf(blockPrefix(place), known->second->names);
        return isPaired(norm) && extentOf(*norm, m_slot).rows == 1 && splitName(norm->name).block ? norm : nullptr;
    }

    /// Some banks of experts are [inputs, outputs], which is noted here.
    bool takesInputs(Job& job, int64_t inputs) const {
        const Extent stored = matrixExtent(job.reference.shape().value());
        job.candidates[m_slot].folding.isTransposed = stored.cols != inputs && stored.rows == inputs;
        return extentOf(job, m_slot).cols == inputs;
    }

    void linkRows(Job& producer, Job& consumer, const std::vector<FoldPtr>& norms) {
        Folding& folding = consumer.candidates[m_slot].folding;
        folding.isTransposed = producer.candidates[m_slot].folding.isTransposed;
        // With grouped-query attention, values have too few rows.
        if ((m_isAwq || !norms.empty()) && extentOf(producer, m_slot).rows >= extentOf(consumer, m_slot).cols)
            folding.ofInputs = link(Fold::Source::Rows, producer, consumer, m_isAwq ? std::vector<FoldPtr>() : norms);
    }

    /// Links the producer and its bias; the consumers are left to the caller.
    FoldPtr link(Fold::Source source, Job& producer, const Job& consumer, std::vector<FoldPtr> evidence) {
        const std::string_view name = withoutSuffix(producer.name, ".weight");
        auto fold = std::make_shared<Fold>();
        fold->source = source;
        fold->name = source == Fold::Source::Stored ? splitName(name).kind : lastWordOf(name);
        fold->producer = {producer.reference, producer.candidates[m_slot]};
        fold->consumer = {consumer.reference, consumer.candidates[m_slot]};
        fold->normOffset = m_normOffset;
        fold->evidence = std::move(evidence);
        if (source == Fold::Source::Stored)
            return fold;
        producer.candidates[m_slot].folding.ofOutputs = fold;
        const Extent produced = extentOf(producer, m_slot);
        if (Job* bias = firstOf(name, {".bias"});
            isPaired(bias) &&
            extentOf(*bias, m_slot) == Extent{1, source == Fold::Source::Norm ? produced.cols : produced.rows})
            bias->candidates[m_slot].folding.ofOutputs = fold;
        return fold;
    }

    size_t m_slot;
    float m_normOffset = 0;
    bool m_isAwq = false;
    std::unordered_map<std::string_view, Job*> m_jobs; ///< by name, without `.weight`
    std::vector<std::pair<Job*, NameParts>> m_layers;
    std::unordered_map<std::string, std::vector<Tables::Norms>::const_iterator> m_normsOfKind;
    std::unordered_map<std::string, std::vector<FoldPtr>> m_normsOfBlock;
};

} // namespace

void attachFolds(const Model& reference, const Model& candidate, size_t slot, std::vector<Job>& jobs) {
    Linker linker(reference, candidate, slot, jobs);
    linker.linkNorms(); // first, because the rows of a producer are compared once its own inputs are unfolded
    linker.linkSiblings();
}

} // namespace ql
