-- A number from 0 up to 1, fixed by a key and the name of what is drawn.
CREATE MACRO uniform(key, name) AS (hash(hash(key) % 1000000007 + hash(name) % 1000000007 * 1000000007) % 1000000007) / 1000000007;
CREATE MACRO below(n, key, name) AS floor(uniform(key, name) * n)::BIGINT;
-- A rank from 1 up to n whose frequency falls as 1/rank (Zipf's law).
CREATE MACRO skewed(n, key, name) AS floor(pow(n, uniform(key, name)))::BIGINT;
CREATE MACRO one_of(choices, key, name) AS choices[skewed(len(choices) + 1, key, name)];
SET VARIABLE vocabulary = (SELECT list(
    ['ka', 'lo', 'mi', 'ne', 'ru', 'sa', 'ti', 'vo', 'bel', 'cor', 'dan', 'fir', 'gal', 'hom', 'jet', 'pra', 'sto'][1 + n % 17] ||
    ['ra', 'len', 'mo', 'nis', 'pe', 'ta', 'vi', 'do', 'sher', 'gu', 'ka', 'zin', 'bo'][1 + n // 17 % 13] ||
    ['', 's', 'ing', 'er', 'ly', 'ton', 'ia', 'ed', 'ix', 'um', 'al'][1 + n // 221] ORDER BY n) FROM range(2431) AS numbers(n));
CREATE MACRO word(n) AS getvariable('vocabulary')[1 + n % 2431];
CREATE MACRO words(key, name) AS
    word(skewed(2431, key, name || 1)) || ' ' || word(below(2431, key, name || 2)) ||
    CASE WHEN key % 3 = 0 THEN '' ELSE ' ' || word(below(2431, key, name || 3)) END;
SET VARIABLE hosts = (SELECT list('www.' || word(site) || ['.com', '.org', '.net'][1 + site // 2431] ORDER BY site)
    FROM range(1, 5001) AS sites(site));
SET VARIABLE headlines = (SELECT list(words(page, 'headline') ORDER BY page) FROM range(1, 200001) AS pages(page));
SET VARIABLE paths = (SELECT list(
    '/' || one_of(['news', 'shop', 'blog', 'video', 'forum', 'help', 'search'], page, 'section') || '/' ||
    replace(getvariable('headlines')[page], ' ', '-') || CASE WHEN page % 4 = 0 THEN '?id=' || page ELSE '.html' END ORDER BY page)
    FROM range(1, 200001) AS pages(page));
CREATE MACRO url_of(site, page) AS 'https://' || getvariable('hosts')[site] || getvariable('paths')[page];

-- Rows are in the order of time. A session is eight hits of one user on one site.
CREATE TABLE hits AS
WITH sessions AS (
    SELECT i, i // 512 * 64 + i % 64 AS visit FROM range(total_rows()) AS rows(i)
), visits AS (
    SELECT *,
        TIMESTAMP '2024-03-01' + to_seconds(i * 30 * 86400 // total_rows()) AS event_time,
        CASE WHEN visit % 4 = 0 THEN skewed(100000, visit, 'regular') ELSE below(total_rows() // 4, visit, 'user') END AS person,
        skewed(5000, visit, 'site') AS site,
        skewed(200000, i, 'page') AS page,
        CASE WHEN uniform(i, 'searched') < 0.15 THEN skewed(2000000, i, 'phrase') END AS phrase
    FROM sessions
)
SELECT
    (hash(i) >> 1)::BIGINT AS hit_id,
    event_time,
    event_time::DATE AS event_date,
    (hash(person) >> 1)::BIGINT AS user_id,
    visit AS session_id,
    site::INTEGER AS site_id,
    getvariable('hosts')[site] AS host,
    url_of(site, page) AS url,
    getvariable('headlines')[page] || ' | ' || word(site) AS title,
    CASE WHEN uniform(i, 'referred') < 0.6 THEN url_of(skewed(300, i, 'from'), skewed(20000, i, 'from page')) ELSE '' END AS referrer,
    CASE WHEN phrase IS NULL THEN '' ELSE words(phrase, 'phrase') END AS search_phrase,
    CASE WHEN phrase IS NULL THEN 0 ELSE skewed(20, i, 'engine') END::SMALLINT AS search_engine_id,
    CASE WHEN uniform(visit, 'paid') < 0.05 THEN skewed(400, visit, 'campaign') END::INTEGER AS campaign_id,
    CASE WHEN uniform(visit, 'paid') < 0.05 THEN one_of(['email', 'social', 'banner', 'partner'], visit, 'medium') END AS campaign_medium,
    (hash(person + 7) % 4294967296)::BIGINT AS client_ip,
    one_of(['US', 'DE', 'IN', 'BR', 'GB', 'FR', 'JP', 'CA', 'ES', 'MX', 'PL', 'KR', 'AU', 'NG', 'SE'], person, 'country') AS country,
    skewed(3000, person, 'region')::INTEGER AS region_id,
    word(skewed(2431, person, 'city')) AS city,
    one_of(['en', 'de', 'es', 'pt', 'fr', 'ja', 'hi', 'pl'], person, 'language') AS lang,
    one_of(['Chrome', 'Safari', 'Firefox', 'Edge', 'Opera', 'Other'], person, 'browser') AS browser,
    (125 - skewed(40, person, 'version'))::SMALLINT AS browser_version,
    one_of(['Android', 'Windows', 'iOS', 'macOS', 'Linux'], person, 'os') AS os,
    'Mozilla/5.0 (' || os || ') AppleWebKit/537.36 (KHTML, like Gecko) ' || browser || '/' || browser_version || '.0' AS user_agent,
    os IN ('Android', 'iOS') AS is_mobile,
    CASE WHEN is_mobile THEN word(skewed(200, person, 'model')) ELSE '' END AS phone_model,
    one_of([1920, 390, 1366, 412, 1536, 360, 2560, 1440], person, 'screen')::SMALLINT AS screen_width,
    (screen_width * 9 // 16)::SMALLINT AS screen_height,
    uniform(person, 'bot') < 0.02 AS is_bot,
    uniform(i, 'refresh') < 0.07 AS is_refresh,
    CASE WHEN uniform(i, 'method') < 0.95 THEN 'GET' ELSE 'POST' END AS method,
    CASE WHEN uniform(i, 'failed') < 0.93 THEN 200 ELSE one_of([304, 404, 302, 500, 403, 503], i, 'status') END::SMALLINT AS status,
    (500 + skewed(500000, page, 'size') + below(200, i, 'size'))::INTEGER AS response_bytes,
    (5 + skewed(3000, i, 'latency'))::INTEGER AS latency_ms,
    CASE WHEN uniform(i, 'stayed') < 0.7 THEN round(uniform(i, 'dwell') * 300, 1) END AS dwell_seconds,
    below(101, i, 'scroll')::TINYINT AS scroll_percent,
    CASE WHEN uniform(i, 'bought') < 0.01 THEN skewed(50000, i, 'price') / 100 END::DECIMAL(10, 2) AS revenue
FROM visits;
