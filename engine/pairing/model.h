#pragma once

#include "engine/core/memo.h"
#include "engine/formats/format.h"
#include "engine/overrides/overrides.h"

namespace ql {

/// A model as its headers and config describe it. Immutable, and cheap to open: no weight is read.
class Model {
public:
    /// Throws Error if `path` cannot be opened. See locateModel() for what it may be.
    explicit Model(const std::filesystem::path& path);
    Model(const Model&) = delete;
    Model& operator=(const Model&) = delete;
    ~Model() = default;

    [[nodiscard]] const Checkpoint& checkpoint() const { return m_checkpoint; }
    /// In natural order of their names.
    [[nodiscard]] const std::vector<Weight>& weights() const { return m_weights; }
    /// A model that is not quantized lists its layers when this is first called.
    [[nodiscard]] const std::shared_ptr<const Overrides>& overrides() const;
    [[nodiscard]] bool hasRules() const { return m_hasRules; }
    [[nodiscard]] const std::vector<std::string>& notes() const { return m_notes; }
    [[nodiscard]] bool isQuantized() const;
    [[nodiscard]] bool isAdapter() const { return m_isAdapter; }
    [[nodiscard]] bool isGguf() const { return m_checkpoint.container == Container::Gguf; }

private:
    void resolveConfig();
    void refuseRotatedWeights();
    void refuseRepeatedNames();

    Checkpoint m_checkpoint;
    std::vector<Weight> m_weights;
    bool m_isAdapter = false;
    bool m_hasRules = false;
    Memo<std::shared_ptr<const Overrides>> m_overrides;
    std::vector<std::string> m_notes;
};

using ModelPtr = std::shared_ptr<const Model>;

} // namespace ql
