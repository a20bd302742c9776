#pragma once

#include "engine/containers/checkpoint.h"

#include <map>
#include <set>

namespace ql {

/// A model's settings under one set of names, mostly those of transformers, whether they come from config.json or from
/// a GGUF's keys. resources/forward/architectures.json gives the names, the defaults and each architecture's structure.
/// The accessors throw an Error that names the file and the key as it spells it.
class ModelSettings {
public:
    /// Throws Error if the model names no architecture, or has a value that its architecture's entry rules out. Of an
    /// architecture that is not in the tables it reads the settings that all share, and knows no defaults.
    explicit ModelSettings(const Checkpoint& checkpoint);

    [[nodiscard]] bool isGguf() const { return m_source->isGguf; }
    [[nodiscard]] const std::string& file() const { return m_source->file; }
    [[nodiscard]] bool isKnownArchitecture() const { return m_source->isKnownArchitecture; }
    /// The first thing that the tables lack: the architecture, or a setting that may have a part in the computation.
    [[nodiscard]] const std::optional<Problem>& unknown() const { return m_source->unknown; }
    /// All such settings, as the file spells them.
    [[nodiscard]] const Json& unknownSettings() const { return *m_source->unknownSettings; }
    /// The key as the file spells it, or would.
    [[nodiscard]] std::string spellingOf(std::string_view key) const;
    /// The file gives it, at any depth, and so it is not a default.
    [[nodiscard]] bool states(std::string_view key) const { return m_source->stated.contains(key); }
    /// The settings that decide the rows, or else the columns, of the tensors with this role; none if that is not
    /// known.
    [[nodiscard]] std::vector<std::string> keysOfSize(std::string_view part, bool ofRows) const;

    /// The same, but where a list or per_layer_config has a value for each block, with that of `block`.
    [[nodiscard]] ModelSettings ofBlock(int64_t block) const;
    /// The same, with the members of `object`, such as the rope's own settings, before all the others.
    [[nodiscard]] ModelSettings within(const Json& object) const;

    /// Null if it is not set.
    [[nodiscard]] const Json& value(std::string_view key) const;
    [[nodiscard]] bool has(std::string_view key) const;
    /// A whole number from 1 up.
    [[nodiscard]] int64_t size(std::string_view key) const;
    /// A whole number from 0 up, or `fallback` if it is not set.
    [[nodiscard]] int64_t count(std::string_view key, int64_t fallback = 0) const;
    /// A finite number that is not negative.
    [[nodiscard]] double number(std::string_view key, std::optional<double> fallback = {}) const;
    [[nodiscard]] bool flag(std::string_view key, bool fallback = false) const;

    [[noreturn]] void fail(std::string_view key, std::string_view cause) const;
    /// For a value that may be sound, but that the forward pass does not implement.
    [[noreturn]] void refuse(std::string_view key) const;
    /// Refuses the first key of the rope's own settings that is not known.
    void checkRopeKeys(const Json& rope) const;

private:
    struct Source {
        std::string file;
        bool isGguf = false;
        bool isKnownArchitecture = true;
        std::optional<Problem> unknown;
        std::shared_ptr<Json> unknownSettings;
        std::set<std::string, std::less<>> stated;
        std::map<std::string, std::string, std::less<>> spellings; ///< of the keys that the file names otherwise
    };

    void adopt(const std::string& key, const std::string& spelling, const Json& given, const Json& fixed, Json& merged);
    void noteStated(const std::string& key, const Json& given);
    void noteUnknown(const std::string& spelling, const Json& given, std::string_view cause);
    /// The tables' entry for `name`, or the common one without its defaults.
    Json entryFor(const std::optional<std::string>& name, std::string_view key, std::string_view given);
    void readConfig(const Json& root, const std::string& type, Json& merged);
    void readGguf(const Json& values, const std::string& architecture, Json& merged);
    [[nodiscard]] Error errorOf(std::string_view key, std::string_view cause, Error::Kind kind) const;

    std::shared_ptr<Source> m_source = std::make_shared<Source>();
    /// Objects, of which the first that has a key counts.
    std::vector<std::shared_ptr<const Json>> m_layers;
};

} // namespace ql
