#include "engine/analysis/zoom.h"
#include "engine/figures/heatmaps.h"
#include "engine/report/columns.h"
#include "engine/report/summary.h"
#include "tests/support/helpers.h"

#include <nlohmann/json.hpp>

#include <random>

using namespace ql;
using namespace ql::test;

namespace {

fs::path withNames(const fs::path& folder, const QString& names) {
    ModelFile file;
    for (const QString& name : names.split(u' '))
        file.addZeros(name.toStdString(), {2, 2});
    return file.save(folder);
}

/// "name:status" for each row of the CSV.
QString rowsOf(const Report& report) {
    QStringList rows;
    for (const TableRow row : allRows(report))
        rows << qs(concat(report.tensors[row.tensor]->name, ":",
                          statusName(report.tensors[row.tensor]->candidates[row.candidate].status)));
    return rows.join(u' ');
}

fs::path withHeaders(const fs::path& folder, const nlohmann::ordered_json& tensors) {
    ModelFile file;
    for (const auto& [name, entry] : tensors.items()) {
        const std::string dtype = entry.at("dtype");
        file.addZeros(name, entry.at("shape").get<Shape>(), dtype, dtype.ends_with("16") ? 2 : 4);
    }
    return file.save(folder);
}

} // namespace

class TestPairing : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void namesSplitByStructure_data() {
        QTest::addColumn<QString>("parts");
        const auto row = [](const char* name, const char* parts) { QTest::newRow(name) << parts; };
        row("model.layers.12.self_attn.q_proj.weight", "model.layers|12|-1|self_attn.q_proj");
        row("h.0.attn.c_attn.bias", "h|0|-1|attn.c_attn.bias");
        row("model.layers.3.mlp.experts.70.up_proj.weight", "model.layers|3|70|mlp.experts.up_proj");
        row("unheard.of.tower.4.ff.net.2.weight", "unheard.of.tower|4|-1|ff.net.2");
        row("tmlp.0.weight", "|-1|-1|tmlp.0");
        row("merger.mlp.2.bias", "|-1|-1|merger.mlp.2.bias");
        row("layers.99999999999.x", "|-1|-1|layers.99999999999.x");
        row("bias", "|-1|-1|bias");
    }
    void namesSplitByStructure() {
        QFETCH(const QString, parts);
        const NameParts split = splitName(QTest::currentDataTag());
        QCOMPARE(
            qs(concat(split.stack, "|", split.block.value_or(-1), "|", split.expert.value_or(-1), "|", split.kind)),
            parts);
    }

    void diffusionModelsHaveTheirOwnParts_data() {
        QTest::addColumn<QString>("place");
        const auto row = [](const char* name, const char* place) { QTest::newRow(name) << place; };
        row("first.weight", "input_projection -1 first");
        row("last.modulation.lin", "output_projection -1 last.modulation.lin");
        row("txtmlp.1.bias", "conditioning_projection -1 txtmlp.1.bias");
        row("blocks.0.attn.qknorm.qnorm.scale", "main_blocks.attention 0 attn.qknorm.qnorm.scale");
        row("blocks.0.mod.lin", "main_blocks.norm_modulation 0 mod.lin");
        row("txtfusion.refiner_blocks.1.prenorm.scale", "text_fusion.refiner 1 prenorm.scale");
        row("txtfusion.projector.weight", "text_fusion.other -1 txtfusion.projector");
        row("up_blocks.1.resnets.0.conv1.weight", "up_blocks.convolution 1 resnets.0.conv1");
        row("up_blocks.0.attentions.2.transformer_blocks.0.ff.net.2.weight", "transformer_blocks.mlp 1 ff.net.2");
    }
    void diffusionModelsHaveTheirOwnParts() {
        QFETCH(const QString, place);
        const Sandbox box;
        const QString others =
            " blocks.1.a blocks.2.a blocks.3.a down_blocks.1.attentions.0.transformer_blocks.4.ff.weight";
        const Report report = analyse({withNames(box / "m", QTest::currentDataTag() + others)});
        const TensorRecord& record = recordNamed(report, QTest::currentDataTag());
        QCOMPARE(qs(concat(record.subsystem, " ", record.place.block.value_or(-1), " ", record.place.kind)), place);
    }

    void paddedProjectionsAreCutBeforeTheyAreJoined() {
        const Sandbox box;
        constexpr Extent kHalf{100, 72};
        const std::vector<float> ones(128, 1);
        ModelFile file;
        for (const std::string layer : {"layers.0.mlp.gate_proj", "layers.0.mlp.up_proj"}) {
            std::string bits(8 * 8 * 32, '\0');
            std::ranges::generate(bits, std::mt19937(static_cast<unsigned>(layer.size())));
            file.addBytes(layer + ".trellis", "I16", {8, 8, 16}, bits)
                .addF32(layer + ".suh", {128}, ones)
                .addF32(layer + ".svh", {128}, ones);
        }
        writeFile(box / "c/config.json", R"({"model_type":"phi3","quantization_config":{"quant_method":"exl3"}})");
        const Model model(file.save(box / "c"));
        std::vector<float> fused;
        for (const Weight& half : model.weights()) {
            const Operand operand{.weight = &half};
            std::ranges::copy(zoom({&operand}, Rect::covering(kHalf), kHalf).peak, std::back_inserter(fused));
        }
        ModelFile().addF32("layers.0.mlp.gate_up_proj.weight", {2 * kHalf.rows, kHalf.cols}, fused).save(box / "r");
        const Report report = analyse({box / "r", box / "c"});
        QCOMPARE(rowsOf(report), "layers.0.mlp.gate_up_proj.weight:ok");
        QCOMPARE(report.tensors[0]->candidates[0].sums.value().maxAbsError, 0);
    }

    void aPaddedReferenceIsCutForEachCandidate() {
        const Report report = analyse({fixture("comfy-header/model"), fixture("dit"), fixture("comfy-header/model")});
        QStringList shapes;
        for (const TableRow row : allRows(report)) {
            if (const TensorRecord& record = *report.tensors[row.tensor]; contains(record.name, "blocks.1.mlp.up"))
                shapes << qs(concat(row.candidate, ":", shapeText(record.shape.value())));
        }
        QCOMPARE(shapes.join(u' '), "0:130x70 1:144x80");
    }

    void namesPair_data() {
        QTest::addColumn<QString>("reference");
        QTest::addColumn<QString>("candidate");
        QTest::addColumn<QString>("rows");
        QTest::newRow("natural order") << "h.10.a h.2.a" << "h.2.a h.10.a" << "h.2.a:ok h.10.a:ok";
        QTest::newRow("known wrappers") << "model.language_model.norm model.visual.x"
                                        << "language_model.model.norm visual.x"
                                        << "model.language_model.norm:ok model.visual.x:ok";
        QTest::newRow("unknown wrapper") << "bert.a bert.b cls" << "a b" << "bert.a:ok bert.b:ok cls:only-in-reference";
        QTest::newRow("mtp is no wrapper")
            << "a b mtp.c" << "a b c" << "a:ok b:ok c:only-in-candidate mtp.c:only-in-reference";
        QTest::newRow("ambiguous") << "model.a net.a b" << "a b"
                                   << "a:only-in-candidate b:ok model.a:only-in-reference net.a:only-in-reference";
        QTest::newRow("tied reference") << "model.embed_tokens.weight" << "model.embed_tokens.weight lm_head.weight"
                                        << "lm_head.weight:ok model.embed_tokens.weight:ok";
        QTest::newRow("tied candidate") << "wte.weight lm_head.weight" << "transformer.wte.weight"
                                        << "lm_head.weight:ok wte.weight:ok";
    }
    void namesPair() {
        QFETCH(const QString, reference);
        QFETCH(const QString, candidate);
        QFETCH(const QString, rows);
        const Sandbox box;
        QCOMPARE(rowsOf(analyse({withNames(box / "r", reference), withNames(box / "c", candidate)})), rows);
    }

    void aHeadIsScoredAgainstTheEmbeddingOnlyIfTied() {
        const Sandbox box;
        const std::vector<float> ones(4, 1);
        const std::vector<float> twos(4, 2);
        const fs::path reference = ModelFile().addF32("model.embed_tokens.weight", {2, 2}, ones).save(box / "r");
        const fs::path candidate = ModelFile()
                                       .addF32("model.embed_tokens.weight", {2, 2}, ones)
                                       .addF32("lm_head.weight", {2, 2}, twos)
                                       .save(box / "c");
        const Report tied = analyse({reference, candidate, reference});
        QCOMPARE(rowsOf(tied), "lm_head.weight:ok model.embed_tokens.weight:ok model.embed_tokens.weight:ok");
        QCOMPARE(tied.tensors[0]->candidates[0].sums.value().squaredError, 4.0);
        QCOMPARE(textOf(tied.tensors[0]->candidates[0].steps), "reference tied to model.embed_tokens.weight");
        writeFile(reference / "config.json", R"({"tie_word_embeddings": false})");
        QCOMPARE(rowsOf(analyse({reference, candidate})),
                 "lm_head.weight:only-in-candidate model.embed_tokens.weight:ok");
    }

    void aTiedHeadCountsOnceThoughTheReferenceStoresACopy() {
        const Sandbox box;
        const std::vector<float> ones(4, 1);
        const fs::path reference = ModelFile()
                                       .addF32("model.embed_tokens.weight", {2, 2}, ones)
                                       .addF32("lm_head.weight", {2, 2}, ones)
                                       .save(box / "r");
        const fs::path candidate =
            ModelFile().addF32("model.embed_tokens.weight", {2, 2}, std::vector(4, 2.0F)).save(box / "c");
        const Report report = analyse({reference, candidate});
        QCOMPARE(rowsOf(report), "lm_head.weight:ok model.embed_tokens.weight:ok");
        const Totals all = summarize(report, kFirstCandidate).all;
        QCOMPARE(all.sums.squaredError, 4.0);
        QCOMPARE(all.storedBytes, 16U);
    }

    void gpt2IsTransposedBothWaysAndWithoutItsConfig() {
        const Sandbox box;
        fs::copy(fixture("gpt2"), box / "r");
        fs::remove(box / "r/config.json");
        fs::copy(fixture("autoround-gpt2/model"), box / "c");
        fs::remove(box / "c/config.json");
        const Entry square = recordNamed(analyse({box / "r", box / "c"}), "h.0.attn.c_proj.weight").candidates[0];
        QCOMPARE(textOf(square.steps), "transposed");
        QVERIFY(metric("relative_l2").of(square) < 0.5);
        const Entry reversed =
            recordNamed(analyse({box / "c", box / "r"}), "transformer.h.0.attn.c_proj.weight").candidates[0];
        QVERIFY_CLOSE(reversed.sums.value().squaredError, square.sums.value().squaredError,
                      1e-6 * square.sums.value().squaredError);
    }

    void qwen35PairsCompletelyAndItsStacksStayApart() {
        const Sandbox box;
        const auto names = nlohmann::ordered_json::parse(readFile(fixture("qwen35-names.json")));
        writeFile(box / "c/quantization_config.json", names.at("quantization_config").dump());
        const Report report =
            analyse({withHeaders(box / "r", names.at("original")), withHeaders(box / "c", names.at("quantized"))});
        QCOMPARE(summarize(report, kFirstCandidate).all.tensors, names.at("original").size());
        QCOMPARE(report.tensors.size(), names.at("original").size());
        QVERIFY(std::ranges::none_of(report.candidates[0].overrides->layers, &LayerOverride::contradictsStorage));

        const Figure figure = overviewFigure(report, {.candidates = {kFirstCandidate}, .withVectors = true});
        QCOMPARE(figure.panels.size(), 4U);
        size_t placed = 0;
        for (const Panel& panel : figure.panels) {
            QVERIFY(std::ranges::all_of(panel.grid, [](const GridCell& cell) { return cell.members <= 1; }));
            placed += static_cast<size_t>(std::ranges::count(panel.grid, 1U, &GridCell::members));
        }
        QCOMPARE(placed, report.tensors.size());
        const Panel& text = figure.panels[0];
        const auto cell = [&](const char* kind, size_t block) {
            return text.grid.at(static_cast<size_t>(std::ranges::find(text.y.labels, kind) - text.y.labels.begin()) *
                                    text.x.labels.size() +
                                block);
        };
        QCOMPARE(text.x.title, "model.language_model.layers");
        QCOMPARE(cell("self_attn.q_proj", 0).state, CellState::Absent);
        QCOMPARE(cell("linear_attn.in_proj_z", 3).state, CellState::Absent);
        QVERIFY(cell("linear_attn.in_proj_z", 0).isOverridden && !cell("self_attn.q_proj", 3).isOverridden);
        QCOMPARE(recordNamed(report, "model.visual.blocks.0.attn.qkv.weight").subsystem, "visual.blocks.attention");
        QCOMPARE(recordNamed(report, "model.language_model.layers.0.post_attention_layernorm.weight").subsystem,
                 "main_blocks.norm_modulation");
    }
};

QTEST_GUILESS_MAIN(TestPairing)
#include "tst_pairing.moc"
