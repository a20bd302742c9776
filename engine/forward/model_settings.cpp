#include "engine/forward/model_settings.h"

#include "engine/core/files.h"
#include "engine/core/pattern.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace ql {
namespace {

/// Keeps products of sizes from overflowing.
constexpr int64_t kMaxSize = 1 << 24;

const Json& tables() {
    static const Json root = parseJson(readResource("forward/architectures.json"), "architectures.json");
    return root;
}

/// An architecture's entry, laid over the one that it is like, and that over the common one.
Json entryOf(const std::string& name) {
    const Json& own = tables().at("architectures").at(name);
    Json entry = own.contains("like") ? entryOf(own.at("like")) : tables().at("common");
    for (const auto& [section, members] : own.items()) {
        if (members.is_object())
            entry[section].update(members);
    }
    return entry;
}

std::string notImplemented(const Json& value) {
    return concat("is ", displayText(value), ", which the forward pass does not implement");
}

/// The tables list it as having no part in the computation.
bool isHarmless(std::string_view key) {
    static const Pattern harmless = [] {
        // The iterators of a JSON object look as if they could be subtracted, but throw, so a vector cannot be made
        // from them.
        std::vector<std::string> kinds;
        for (const Json& kind : tables().at("harmless"))
            kinds.push_back(kind);
        return Pattern(join(kinds, "|"), Pattern::Anchor::Whole);
    }();
    return harmless.matches(key);
}

} // namespace

ModelSettings::ModelSettings(const Checkpoint& checkpoint) {
    const bool isGguf = checkpoint.container == Container::Gguf;
    m_source->isGguf = isGguf;
    m_source->unknownSettings = std::make_shared<Json>(Json::object());
    m_source->file = isGguf ? checkpoint.files.front()->name : "config.json";
    if (!checkpoint.config.settings || checkpoint.config.modelType.empty()) {
        const std::string_view lack = isGguf ? "it names no architecture" : "it is missing or has no model_type";
        throw Error(m_source->file, {}, concat(lack, ", so the model cannot be run"), Error::Kind::Unsupported);
    }
    m_source->stated.emplace("model_type");
    Json merged;
    if (isGguf)
        readGguf(*checkpoint.config.settings, checkpoint.config.modelType, merged);
    else
        readConfig(*checkpoint.config.settings, checkpoint.config.textModelType, merged);
    m_layers.push_back(std::make_shared<const Json>(std::move(merged)));
}

void ModelSettings::noteStated(const std::string& key, const Json& given) {
    if (!given.is_null())
        m_source->stated.insert(key);
    if (!given.is_object())
        return;
    for (const auto& [innerKey, inner] : given.items())
        noteStated(innerKey, inner);
}

void ModelSettings::noteUnknown(const std::string& spelling, const Json& given, std::string_view cause) {
    (*m_source->unknownSettings)[spelling] = given;
    const bool isSwitchedOff = given.empty() || given == false || given == 0;
    if (!m_source->unknown && !isSwitchedOff)
        m_source->unknown = errorOf(spelling, cause, Error::Kind::Unsupported).problem();
}

Json ModelSettings::entryFor(const std::optional<std::string>& name, std::string_view key, std::string_view given) {
    if (name)
        return entryOf(*name);
    m_source->isKnownArchitecture = false;
    m_source->unknown = errorOf(key, concat("is '", given, "', an architecture that the forward pass does not know"),
                                Error::Kind::Unsupported)
                            .problem();
    Json entry = tables().at("common");
    entry["fixed"] = entry["gguf_settings"] = Json::object();
    for (Json& fallback : entry["settings"])
        fallback = nullptr;
    return entry;
}

void ModelSettings::adopt(const std::string& key, const std::string& spelling, const Json& given, const Json& fixed,
                          Json& merged) {
    const std::string ownKey = key.substr(key.rfind('/') + 1);
    m_source->spellings[ownKey] = spelling;
    noteStated(ownKey, given);
    if (!fixed.contains(key))
        merged[Json::json_pointer("/" + key)] = given;
    else if (!given.is_null() && given != fixed.at(key))
        throw errorOf(key, notImplemented(given), Error::Kind::Unsupported);
}

void ModelSettings::readConfig(const Json& root, const std::string& type, Json& merged) {
    // A multimodal model keeps its language model's settings apart.
    const bool isMultimodal = member(root, "text_config").is_object();
    const Json& config = isMultimodal ? root.at("text_config") : root;
    const std::string name(withoutSuffix(type, "_text"));
    const bool isKnown = tables().at("architectures").contains(name);
    const Json entry = entryFor(isKnown ? std::optional(name) : std::nullopt, "model_type", type);
    const Json& fixed = entry.at("fixed");
    merged = entry.at("settings");
    merged.update(fixed);
    for (const auto& [spelling, given] : config.items()) {
        const std::string key = entry.at("aliases").value(spelling, spelling);
        if (merged.contains(key))
            adopt(key, spelling, given, fixed, merged);
        else if (!key.empty() && !isHarmless(spelling))
            noteUnknown(spelling, given, concat("is a setting that the forward pass does not know for ", name));
    }
    for (const auto& [spelling, key] : entry.at("aliases").items()) {
        if (!tables().at("common").at("aliases").contains(spelling))
            m_source->spellings.try_emplace(key, spelling);
    }
}

void ModelSettings::readGguf(const Json& values, const std::string& architecture, Json& merged) {
    const auto known = tables().at("architectures").items();
    const auto found = std::find_if(known.begin(), known.end(), [&](const auto& item) {
        const std::string names = item.value().value("gguf", "");
        return std::ranges::contains(split(names, ' '), architecture);
    });
    const Json entry = entryFor(found == known.end() ? std::nullopt : std::optional((*found).key()),
                                "general.architecture", architecture);
    merged = entry.at("gguf_settings");
    merged.update(entry.at("fixed"));
    // In alphabetical order, so that of two keys for one setting the longer wins, as key_length_mla must over
    // key_length.
    for (const auto& [spelling, given] : values.items()) {
        if (!spelling.starts_with(architecture + "."))
            continue;
        const std::string suffix = spelling.substr(architecture.size() + 1);
        if (const auto key = textOf(member(entry.at("gguf_keys"), suffix)))
            adopt(*key, spelling, given, entry.at("fixed"), merged);
        else if (!isHarmless(suffix))
            noteUnknown(spelling, given, "is a setting that the forward pass does not know");
    }
    // llama.cpp's own name for the epsilon depends on the kind of norm.
    const bool centersNorms = entry.at("fixed").contains("centers_norms");
    m_source->spellings.try_emplace(
        "rms_norm_eps", concat(architecture, ".attention.layer_norm", centersNorms ? "" : "_rms", "_epsilon"));
    for (const auto& [suffix, key] : entry.at("gguf_keys").items())
        m_source->spellings.try_emplace(key, concat(architecture, ".", suffix));
    // These go by other names in a config.
    for (const auto& [key, own] : {std::pair{"num_hidden_layers", "block_count"}, {"scoring_func", "gguf_gating"}}) {
        m_source->spellings[key] = spellingOf(own);
        noteStated(key, member(merged, own));
    }
    m_source->spellings["rope_scaling"] = concat(architecture, ".rope.scaling");
    noteStated("rope_scaling", member(merged, "rope_scaling"));
    m_source->spellings["model_type"] = "general.architecture";
}

std::string ModelSettings::spellingOf(std::string_view key) const {
    const auto spelling = m_source->spellings.find(key);
    return spelling == m_source->spellings.end() ? std::string(key) : spelling->second;
}

std::vector<std::string> ModelSettings::keysOfSize(std::string_view part, bool ofRows) const {
    std::vector<std::string> keys;
    for (const Json& row : tables().at("sizes")) {
        if (!Pattern(row.at("parts").get<std::string>(), Pattern::Anchor::Whole).matches(part))
            continue;
        const std::string listed = row.value(ofRows ? "rows" : "columns", "");
        for (const std::string_view key : split(listed, ' ')) {
            if (has(key))
                keys.emplace_back(key);
        }
        break;
    }
    return keys;
}

ModelSettings ModelSettings::ofBlock(int64_t block) const {
    constexpr auto kListedPerBlock = std::to_array<std::string_view>(
        {"intermediate_size", "moe_intermediate_size", "num_attention_heads", "num_key_value_heads", "layer_types",
         "no_rope_layers", "recurrent_layers", "sliding_window_pattern"});
    Json own = Json::object();
    for (const std::string_view key : kListedPerBlock) {
        const Json& list = value(key);
        if (list.is_array() && std::ssize(list) <= block)
            fail(key, concat("has no value for block ", block));
        if (list.is_array())
            own[key] = list.at(static_cast<size_t>(block));
    }
    for (const auto& [index, changes] : value("per_layer_config").items()) {
        if (parseIndex(index) != block)
            continue;
        for (const auto& [key, changed] : changes.items()) {
            if (key != "head_dim" && key != "num_key_value_heads")
                throw errorOf("per_layer_config",
                              concat("sets ", key, ", which the forward pass does not know for one block"),
                              Error::Kind::Unsupported);
            own[key] = changed;
        }
    }
    return within(own);
}

ModelSettings ModelSettings::within(const Json& object) const {
    ModelSettings inner = *this;
    inner.m_layers.insert(inner.m_layers.begin(), std::make_shared<const Json>(object));
    return inner;
}

const Json& ModelSettings::value(std::string_view key) const {
    const auto layer = std::ranges::find_if(m_layers, [&](const auto& one) { return one->contains(key); });
    return member(layer == m_layers.end() ? *m_layers.back() : **layer, key);
}

bool ModelSettings::has(std::string_view key) const {
    return !value(key).is_null();
}

int64_t ModelSettings::size(std::string_view key) const {
    const int64_t found = count(key);
    if (found == 0)
        fail(key, has(key) ? "is 0" : "is missing");
    return found;
}

int64_t ModelSettings::count(std::string_view key, int64_t fallback) const {
    const int64_t found = has(key) ? integerOf(value(key)).value_or(-1) : fallback;
    // The limit is this program's own, and so being past it is no fault of the file.
    if (found < 0 || found > kMaxSize)
        throw errorOf(key, concat("is not a whole number from 0 to ", kMaxSize),
                      found < 0 ? Error::Kind::Damaged : Error::Kind::Unsupported);
    return found;
}

double ModelSettings::number(std::string_view key, std::optional<double> fallback) const {
    if (!has(key) && !fallback)
        fail(key, "is missing");
    const double found = has(key) ? numberOf(value(key)).value_or(NAN) : *fallback;
    if (!std::isfinite(found) || found < 0)
        fail(key, "is not a number from 0 up");
    return found;
}

bool ModelSettings::flag(std::string_view key, bool fallback) const {
    const Json& given = value(key);
    if (given.is_null())
        return fallback;
    if (given.is_number_integer())
        return given != 0;
    if (!given.is_boolean())
        fail(key, "is neither true nor false");
    return given.get<bool>();
}

void ModelSettings::fail(std::string_view key, std::string_view cause) const {
    throw errorOf(key, cause, Error::Kind::Damaged);
}

void ModelSettings::refuse(std::string_view key) const {
    throw errorOf(key, notImplemented(value(key)), Error::Kind::Unsupported);
}

void ModelSettings::checkRopeKeys(const Json& rope) const {
    static const Pattern known(tables().at("rope_keys").get<std::string>(), Pattern::Anchor::Whole);
    for (const auto& [key, given] : rope.items()) {
        if (!given.is_null() && !known.matches(key))
            throw errorOf(key, "is a setting of the rope that the forward pass does not know",
                          Error::Kind::Unsupported);
    }
}

Error ModelSettings::errorOf(std::string_view key, std::string_view cause, Error::Kind kind) const {
    return {m_source->file, {}, concat(spellingOf(key), " ", cause), kind};
}

} // namespace ql
