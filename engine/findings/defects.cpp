// The findings for what a model's own config, tokenizer and files show.

#include "engine/findings/inspection.h"
#include "engine/report/audit_text.h"

#include <cmath>

namespace ql {
namespace {

/// Equal tensors of one type leave the same figures in a report, so they need not be read again.
bool areKnownToDiffer(const Entry& first, const Entry& second) {
    if (first.storage->format != second.storage->format || first.status != second.status)
        return false;
    if (!first.sums || !second.sums) // then the profiles are of the weights themselves
        return first.detail && second.detail &&
               (first.detail->rows != second.detail->rows || first.detail->columns != second.detail->columns);
    constexpr double kRoundingOfSums = 1e-9;
    const double energy = first.sums->candidateSquared;
    return std::abs(second.sums->candidateSquared - energy) > kRoundingOfSums * energy;
}

/// Words one defect.
class DefectFinding {
public:
    DefectFinding(Inspection& model, const Defect& defect)
        : m_model(model), m_defect(defect), m_settings(describeStatements(defect.settings)),
          m_names(someOf(defect.names)), m_tensors(model.tensorsNamed(defect.names)) {}

    void add() {
        using enum Defect::Kind;
        switch (m_defect.kind) {
        case InvalidSetting:
            return add(FindingCode::InvalidSetting, m_defect.found,
                       concat(refusal(), "Set it as the original has it."));
        case WrongShape: return addWrongShape();
        case MissingTensors:
        case MissingHead: return addMissing();
        case SurplusBlocks:
            return add(FindingCode::SizeMismatch, concat(m_settings, ", but ", m_defect.found, " blocks are stored"),
                       m_model.isGguf()
                           ? "llama.cpp refuses a file with tensors that it does not use. Correct the count."
                           : "transformers runs only the first ones, and drops the rest. Correct the count, or "
                             "remove the blocks if they were pruned on purpose.");
        case UnusedBiases: return addUnusedBiases();
        case TiedHeadStored: return addTiedHead();
        case StaleIndex: return addStaleIndex();
        case MissingIndex:
            return add(FindingCode::StaleIndex, concat("The shards ", m_names, " have no index"),
                       "transformers finds shards only through their index, and so refuses the folder. Upload "
                       "model.safetensors.index.json too.");
        case StaleSplit:
            return add(
                FindingCode::StaleSplit, concat(m_settings, ", where its files call for ", m_defect.expected),
                "llama.cpp goes by the split keys, and refuses the file. A tool that rewrites a split model can leave "
                "the old ones in: remove or correct them, or split it again with llama-gguf-split.");
        case SecondCopy:
            return add(
                FindingCode::StoredTwice,
                concat("Beside ", m_defect.found, ", which was checked, the folder has ", m_names),
                "Both go by the model's name. Some loaders take one and some read all, and everyone downloads both. "
                "Delete what an earlier export left behind.");
        case AdapterBesideModel:
            return add(
                FindingCode::LeftoverFile, concat(m_names, " lies beside the model's own weights"),
                "Where PEFT is installed, transformers then applies that adapter too, even if it has been merged "
                "already. Move the adapter to a folder of its own.");
        case WrongPrefix:
            return add(
                FindingCode::WrongPrefix,
                concat(counted(m_defect.names.size(), "tensor"), " have the prefix ", m_defect.found,
                       " in their names"),
                "No model of transformers has it, so vLLM refuses them, and transformers may leave their layers at "
                "random. Save the model itself and not its wrapper, or rename them as in the original.");
        case CopyUnderPrefix:
            return add(FindingCode::StoredTwice,
                       concat(counted(m_defect.names.size(), "tensor"), " under the prefix ", m_defect.found,
                              " repeat those under ", m_defect.expected.empty() ? "none" : m_defect.expected,
                              " (the first is ", m_defect.names.empty() ? "" : m_defect.names.front(), ")"),
                       "vLLM refuses names that it does not know, and the copy adds to every download. Remove the "
                       "tensors with the first prefix, from the files and from the index.");
        case DroppedDimensions:
            return add(
                FindingCode::DroppedDimension,
                concat("A dimension of 1 is lost in ", m_names, ": the first is ", m_defect.found,
                       ", and the reference's is ", m_defect.expected),
                concat("A loader on PyTorch refuses another shape, unless it knows to restore it. ",
                       m_model.isGguf()
                           ? "Store each true shape under comfy.gguf.orig_shape.NAME, as ComfyUI-GGUF's converter does."
                           : "Export them in the original's shapes."));
        case MisnamedType: return addMisnamedType();
        case InvalidTokenizer: return addInvalidTokenizer();
        case TokensPastEmbedding: return addTokensPastEmbedding();
        case NoPreTokenizer:
            return add(
                FindingCode::InvalidTokenizer, "It has a BPE vocabulary, but no tokenizer.ggml.pre",
                "llama.cpp then splits text in a default way that suits few models, which degrades the output. Convert "
                "again with a current converter, or set the key.");
        }
    }

private:
    void add(FindingCode code, std::string_view seen, std::string_view advice) {
        m_model.add(code, m_defect.isCertain ? Severity::Error : Severity::Warning, m_tensors, seen, advice);
    }

    [[nodiscard]] std::string refusal() const {
        return concat(m_model.loader(), m_defect.isCertain ? " refuses" : " may refuse", " the model. ");
    }

    [[nodiscard]] std::string doubt() const {
        return m_defect.isCertain ? "" : " The model also has a setting that is not known, which may account for this.";
    }

    void addWrongShape() {
        // If it is not the reference's shape either, then the tensor is at fault, and has a finding of its own.
        const auto isMisshapen = [&](TensorId tensor) {
            const Entry& entry = m_model.entry(tensor);
            return entry.status == Status::ShapeMismatch &&
                   (m_model.record(tensor).place.block || !entry.diagnoses.empty());
        };
        if (m_defect.names.empty() || (!m_tensors.empty() && std::ranges::all_of(m_tensors, isMisshapen)))
            return;
        add(FindingCode::SizeMismatch,
            concat(m_settings.empty() ? "By its config, " : m_settings + ", so ", m_defect.names.front(), " should be ",
                   m_defect.expected, ", but it is ", m_defect.found, andMore(m_defect.names.size(), "more tensor")),
            concat(refusal(),
                   "Check that the config is this model's, and correct it if the model was resized or pruned.",
                   doubt()));
    }

    void addMissing() {
        // Whole blocks and experts, and what the reference shows to be lost, are told already.
        if (m_model.hasFinding(FindingCode::MissingTensor, Severity::Error))
            return;
        const std::string consequence =
            m_model.isGguf() ? refusal() : "transformers fills in what is missing at random. ";
        if (m_defect.kind == Defect::Kind::MissingTensors)
            add(FindingCode::MissingTensor, concat("Its config calls for tensors that it does not have: ", m_names),
                concat(consequence, "Check that no shard or module was left out, and export the model again.",
                       doubt()));
        else
            add(FindingCode::MissingTensor,
                concat(m_settings, ", so the model needs a head of its own, but it has no ", m_names),
                concat(consequence,
                       m_model.isGguf()
                           ? "Convert it again with its head."
                           : "Set tie_word_embeddings to true if the original ties them; or else store the head.",
                       doubt()));
    }

    void addUnusedBiases() {
        // AutoGPTQ and GPTQModel give every layer a bias of zeros.
        std::erase_if(m_tensors, [&](TensorId tensor) { return m_model.mayBeAllZero(tensor); });
        if (!m_tensors.empty())
            add(FindingCode::SizeMismatch, concat(m_settings, ", but the model stores ", m_model.named(m_tensors)),
                concat("transformers builds those layers without a bias, and drops the stored ones. Set it to true.",
                       doubt()));
    }

    void addTiedHead() {
        if (m_tensors.size() == 2 && m_defect.names.size() == 2 &&
            areKnownToDiffer(m_model.entry(m_tensors[0]), m_model.entry(m_tensors[1])))
            add(FindingCode::TiedHeadDiffers,
                concat(m_settings, ", but ", m_defect.names[0], " is stored too, and differs from ", m_defect.names[1]),
                "A loader that obeys the setting throws the head away, and others use it, so that they disagree. If it "
                "was trained apart, set tie_word_embeddings to false; or else remove it.");
    }

    void addStaleIndex() {
        const std::string index = m_defect.settings.empty() ? "The index" : m_defect.settings.front().file;
        add(FindingCode::StaleIndex,
            concat(index, " lists ", counted(m_defect.names.size(), "file"),
                   " that the folder does not have: ", m_names, ". The weights are in ", m_defect.found),
            "It is most likely the original's index. A loader that follows it finds no weights, as transformers does "
            "for "
            "shards. Write the index anew, or delete it if the model is one file.");
    }

    void addInvalidTokenizer() {
        add(FindingCode::InvalidTokenizer, concat(m_names, ": ", m_defect.found),
            concat(m_defect.isCertain ? refusal()
                                      : "llama.cpp then passes over the key, and other programs fail on it. ",
                   "Take the tokenizer's files from the original, and export again."));
    }

    void addTokensPastEmbedding() {
        const Statement tokens = m_defect.settings.empty() ? Statement() : m_defect.settings.front();
        add(FindingCode::SizeMismatch,
            concat(tokens.file, ": ", tokens.key, " has ", tokens.value, ", but the embedding has ", m_defect.expected,
                   " rows"),
            concat(m_model.isGguf() ? refusal() : "A text with a token that has no row makes the model fail. ",
                   "If tokens were added, resize the embedding and the head; or else use the original's tokenizer."));
    }

    void addMisnamedType() {
        std::vector<std::string> claims;
        for (const Statement& claim : m_defect.settings)
            claims.push_back(concat(claim.key.empty() ? "name" : claim.key, " says ", claim.value));
        add(FindingCode::MisnamedType,
            concat("Its ", join(claims, " and its "), ", but most of its weights are ", m_defect.found),
            "It loads, but people and the Hub choose files by that. Rename it or correct the key, or check that the "
            "right "
            "file was uploaded.");
    }

    Inspection& m_model;
    const Defect& m_defect;
    std::string m_settings;
    std::string m_names;
    TensorIds m_tensors;
};

} // namespace

void findDefects(Inspection& model) {
    if (!model.info.audit)
        return;
    for (const Defect& defect : model.info.audit->defects)
        DefectFinding(model, defect).add();
}

} // namespace ql
