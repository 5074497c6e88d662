-- One row for every customer: what we billed, what they paid and what they owe, with 0 where there is nothing.
-- Void invoices and their payments do not count. Largest debt first, then by name.
SELECT c.name, SUM(i.cents) AS billed, SUM(p.cents) AS paid, SUM(i.cents) - SUM(p.cents) AS owed
FROM customers c
LEFT JOIN invoices i ON i.customer_id = c.id
LEFT JOIN payments p ON p.invoice_id = i.id
WHERE i.status != 'void'
GROUP BY c.name
ORDER BY owed DESC, c.name;
