<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/qnet">
    <file>fetch</file>
  </gresource>
</gresources>
