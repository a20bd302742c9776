<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-gguf">
    <comment>GGUF model</comment>
    <glob pattern="*.gguf"/>
    <magic><match type="string" offset="0" value="GGUF"/></magic>
  </mime-type>
  <mime-type type="application/x-safetensors">
    <comment>Safetensors weights</comment>
    <glob pattern="*.safetensors"/>
  </mime-type>
  <mime-type type="application/x-quantloupe-report">
    <comment>Quantloupe report</comment>
    <sub-class-of type="application/json"/>
    <glob pattern="*.quantloupe.json"/>
    <magic priority="80"><match type="string" offset="0" value='{"format":"quantloupe-report"'/></magic>
  </mime-type>
</mime-info>
