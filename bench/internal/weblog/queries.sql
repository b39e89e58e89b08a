SELECT COUNT(*) FROM hits WHERE status >= 400;

SELECT SUM(response_bytes), AVG(latency_ms), MAX(scroll_percent) FROM hits;

SELECT COUNT(DISTINCT user_id) FROM hits;

SELECT COUNT(DISTINCT search_phrase) FROM hits;

SELECT event_date, COUNT(*), COUNT(DISTINCT session_id) FROM hits WHERE NOT is_bot GROUP BY event_date ORDER BY event_date;

SELECT country, browser, COUNT(*) AS views, AVG(dwell_seconds) FROM hits
GROUP BY country, browser ORDER BY views DESC, country, browser LIMIT 20;

SELECT region_id, COUNT(DISTINCT user_id) AS users FROM hits GROUP BY region_id ORDER BY users DESC, region_id LIMIT 10;

SELECT phone_model, COUNT(DISTINCT user_id) AS users FROM hits WHERE phone_model <> ''
GROUP BY phone_model ORDER BY users DESC, phone_model LIMIT 10;

SELECT search_phrase, COUNT(*) AS searches FROM hits WHERE search_phrase <> ''
GROUP BY search_phrase ORDER BY searches DESC, search_phrase LIMIT 10;

SELECT user_id, COUNT(*) AS views FROM hits GROUP BY user_id ORDER BY views DESC, user_id LIMIT 10;

SELECT url, COUNT(*) AS views FROM hits GROUP BY url ORDER BY views DESC, url LIMIT 10;

SELECT COUNT(*) FROM hits WHERE url LIKE '%/video/%ing-%';

SELECT search_phrase, MIN(url), COUNT(*) AS searches FROM hits WHERE title LIKE '%kamo%' AND search_phrase <> ''
GROUP BY search_phrase ORDER BY searches DESC, search_phrase LIMIT 10;

SELECT hit_id, event_time, url, title, referrer, user_agent FROM hits WHERE status = 500 ORDER BY latency_ms DESC, hit_id LIMIT 10;

SELECT hit_id, event_time, url, referrer FROM hits WHERE session_id = 12345 ORDER BY event_time, hit_id;

SELECT title, COUNT(*) AS views FROM hits
WHERE site_id = 7 AND event_date BETWEEN DATE '2024-03-10' AND DATE '2024-03-16' AND NOT is_refresh
GROUP BY title ORDER BY views DESC, title LIMIT 10;

SELECT EXTRACT(HOUR FROM event_time) AS hour_of_day, COUNT(*), SUM(CASE WHEN status >= 500 THEN 1 ELSE 0 END) FROM hits
GROUP BY hour_of_day ORDER BY hour_of_day;

SELECT campaign_medium, campaign_id, SUM(revenue) AS earned, COUNT(revenue) FROM hits
WHERE campaign_id IS NOT NULL AND revenue IS NOT NULL
GROUP BY campaign_medium, campaign_id ORDER BY earned DESC, campaign_medium, campaign_id LIMIT 10;

SELECT host, AVG(LENGTH(referrer)), COUNT(*) AS views FROM hits WHERE referrer <> ''
GROUP BY host HAVING COUNT(*) > 100 ORDER BY views DESC, host LIMIT 25;

SELECT client_ip, site_id, COUNT(*) AS views, SUM(response_bytes), AVG(screen_width) FROM hits
GROUP BY client_ip, site_id ORDER BY views DESC, client_ip, site_id LIMIT 10;
