set -e
git apply <<'PATCH'
--- a/soupault.toml
+++ b/soupault.toml
@@ -61,6 +61,20 @@
 section = "projects"
 sort_by = "date"
 sort_descending = true
+index_template = """
+{% for e in entries %}
+<article class="project-card">
+  <h2><a href="{{e.url}}">{{e.title}}</a></h2>
+  <p class="project-summary">{{e.summary}}</p>
+  {% if e.tags %}
+  <ul class="project-tags">
+    {% for tag in e.tags | split(",") %}<li data-tag="{{tag | trim}}">{{tag | trim}}</li>{% endfor %}
+  </ul>
+  {% endif %}
+  {% if e.source %}<a class="project-source" href="{{e.source}}">Source</a>{% endif %}
+</article>
+{% endfor %}
+"""

 [index.views.notes]
 # TODO: decide how notes should look
PATCH
