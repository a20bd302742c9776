<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.quantloupe.Quantloupe</id>
  <name>Quantloupe</name>
  <summary>Inspect quantized model weights</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-or-later</project_license>
  <description>
    <p>
      Open a quantized model beside its original to see the error of every layer, down to the single weight.
      Quantloupe runs no code from a model, needs no GPU, uses no network and never writes to a model.
    </p>
    <ul>
      <li>Reads GGUF, GPTQ, AWQ, auto-round, compressed-tensors, bitsandbytes, MLX, ComfyUI and EXL3</li>
      <li>Says what is wrong with a file, and why</li>
      <li>Compares two quantizations, and plans the next</li>
      <li>Exports plots, CSV and a section for the model card</li>
    </ul>
  </description>
  <launchable type="desktop-id">org.quantloupe.Quantloupe.desktop</launchable>
  <provides>
    <binary>quantloupe</binary>
    <mediatype>application/x-gguf</mediatype>
    <mediatype>application/x-safetensors</mediatype>
    <mediatype>application/x-quantloupe-report</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
  <releases>
    <release version="0.1.0" date="2027-01-04"/>
  </releases>
</component>
